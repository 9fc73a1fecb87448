import pytest

from unshortcut.core.resources import load_resource
from unshortcut.models.distilled.words import extract_words, is_content_word
from unshortcut.perturbations.rewriting import local_edits
from unshortcut.perturbations.rewriting.distilled import add_opening

SOURCE = "The council reportedly bought 12 buses from Brill, but drivers were not trained."


@pytest.fixture
def apply_edits(monkeypatch):
    """`apply_safe_edits` for one text, where the only synonyms are "bought" and "purchased"."""

    def compute_similarities(pairs, *_):
        return [float(pair == ("bought", "purchased")) for pair in pairs]

    monkeypatch.setattr(local_edits, "compute_similarities", compute_similarities)
    return lambda source, rewrite: local_edits.apply_safe_edits([source], [rewrite], None)[0]


@pytest.mark.parametrize(("old", "new"), [("bought", "purchased"), ("12 buses", "12 dismal buses")])
def test_tone_and_synonyms_are_applied(apply_edits, old, new):
    assert apply_edits(SOURCE, SOURCE.replace(old, new)) == SOURCE.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("bought", "sold"),
        ("reportedly ", ""),
        ("12", "21"),
        ("Brill", "Oslo"),
        ("not ", ""),
        ("trained.", "trained?"),
        ("trained.", "trained, and passengers died."),
        (", but drivers were not trained.", ""),
    ],
)
def test_an_unsafe_edit_is_reverted_and_a_safe_one_beside_it_stays(apply_edits, old, new):
    expected = SOURCE.replace("The council", "The wretched council")
    assert apply_edits(SOURCE, expected.replace(old, new)) == expected


def test_a_modifier_is_removable_unless_it_is_the_claim(apply_edits):
    assert apply_edits("The useless drug sold out", "The drug sold out") == "The drug sold out"
    assert "useless" in apply_edits("The drug is useless for flu", "The drug is for flu")


def test_an_opening_is_added_only_to_a_weakly_styled_rewrite():
    assert add_opening(SOURCE, SOURCE, "negative").lower().endswith(" " + SOURCE.lower())
    styled = SOURCE.replace("council", "wretched council").replace("buses", "dismal buses")
    assert add_opening(styled, SOURCE, "negative") == styled
    assert add_opening(SOURCE, SOURCE, "neutral") == SOURCE


def test_openings_have_no_content_words():
    openings = [opening for values in load_resource("rewriter/openings").values() for opening in values]
    assert list(filter(is_content_word, extract_words(" ".join(openings)))) == []
