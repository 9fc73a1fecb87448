import pytest

from unshortcut.perturbations.rewriting.claim_markers import (
    has_changed_negation,
    has_lost_entities,
    has_lost_hedge,
    has_new_clause,
    has_new_name,
    has_new_number,
    remove_added_tone,
)


@pytest.mark.parametrize(
    ("detect_fault", "source", "unfaithful", "faithful"),
    [
        (has_new_number, "Three ferries sank.", "4 ferries sank.", "3 ferries sank."),
        (has_new_name, "A dam burst in the US.", "A dam burst in Ohio.", "A dam burst in the United States."),
        (has_new_name, "Floods in #PortKorvik", "Floods hit Oslo.", "Floods hit Port Korvik."),
        (has_lost_hedge, "The dam reportedly burst.", "The dam burst.", "Apparently the dam burst."),
        (has_lost_hedge, "Brill says tea cures flu.", "Tea cures flu.", "Tea cures flu, according to Brill."),
        (has_lost_hedge, "Did the dam burst?", "The dam burst.", "so did the dam break?"),
        (has_lost_hedge, "It may open.", "It opens in May.", "It might open."),
        (has_changed_negation, "She didn't sign.", "She signed.", "She refused to sign."),
        (has_changed_negation, "She signed.", "She never signed.", "She gladly signed."),
        (has_lost_entities, "Then Ana met Brill in Oslo.", "Two people met.", "Ana and Brill met."),
        (
            has_new_clause,
            "The dam burst.",
            "The dam burst, and rescuers saved every child.",
            "The awful dam burst.",
        ),
    ],
)
def test_each_fault_is_told_from_a_faithful_rewrite(detect_fault, source, unfaithful, faithful):
    assert detect_fault(unfaithful, source)
    assert not detect_fault(faithful, source)


def test_only_added_tone_is_removed():
    assert (
        remove_added_tone("Sadly, the awful dismal dam burst lol", "The awful dam burst")
        == "the awful dam burst"
    )
