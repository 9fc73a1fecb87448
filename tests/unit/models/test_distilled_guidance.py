import pytest

from unshortcut.models.distilled.guidance import END_TOKEN, EditCosts, SourceGuide


def decode_guided(source, candidates_by_step, style="negative"):
    """Select among each step's candidates, whose logits descend by 1."""
    guide = SourceGuide(source, style, EditCosts())
    output = ""
    for candidates in candidates_by_step:
        token_ids = range(len(candidates))
        output += candidates[
            guide.select_token(token_ids, [-index for index in token_ids], candidates.__getitem__)
        ]
    return output


@pytest.mark.parametrize(
    ("source", "candidates_by_step", "expected"),
    [
        (
            "Labs ran 152 tests",
            [["Labs"], [" ran"], [" "], ["1"], ["9", "5"], [" tests", "2"]],
            "Labs ran 152",
        ),
        ("Floods hit Korvik", [["Floods"], [" hit"], [" Oslo", " Kor"], ["ea", "vik"]], "Floods hit Korvik"),
        ("She did not sign", [["She"], [" did"], [" sign", " not"]], "She did not"),
        ("She did sign", [["She"], [" did"], [" not", " sign"]], "She did sign"),
        ("Dams burst on Friday", [["Dams"], [" burst"], [END_TOKEN, ".", " on"]], "Dams burst on"),
        ("The dam burst", [["The"], [" dismal", " dam"], [" dam"]], "The dismal dam"),
    ],
)
def test_the_guide_overrides_the_model_only_to_follow_the_source(source, candidates_by_step, expected):
    assert decode_guided(source, candidates_by_step) == expected
