import pandas as pd
import pytest

from unshortcut import InputError
from unshortcut.evaluation.ratings import build_rating_sheets, compute_agreement, compute_fleiss_kappa

ORIGINALS = [f"claim {number}" for number in range(20)]
VARIANTS = {style: [f"{style} {text}" for text in ORIGINALS] for style in ("formal", "informal")}


@pytest.fixture
def sheet_and_key():
    sheet, key = build_rating_sheets({"tone": (ORIGINALS, VARIANTS)}, seed=0)
    return sheet.astype(str), key


def test_fleiss_kappa_matches_its_definition():
    answers = pd.DataFrame({"first": list("aabb"), "second": list("abbb")})
    assert compute_fleiss_kappa(answers) == pytest.approx((0.75 - 34 / 64) / (1 - 34 / 64))


def test_key_matches_the_texts_of_a_blind_sheet(sheet_and_key):
    sheet, key = sheet_and_key
    assert list(sheet.columns) == ["item", "question", "A", "B", "answer"]
    for item, truth in zip(sheet.itertuples(), key.truth, strict=True):
        if truth in ("a", "b"):
            assert item.A.startswith("formal") == (truth == "a")
        else:
            assert item.B.endswith(item.A) == (truth == "yes")


def test_agreement_separates_a_correct_rater_from_a_constant_one(sheet_and_key):
    sheet, key = sheet_and_key
    sheets = {
        "correct": sheet.assign(answer=key.truth.str.upper()),
        "constant": sheet.assign(answer="unsure"),
    }
    assert [record.cohen for record in compute_agreement(key, sheets)] == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"answer": ""}, "no answers"),
        ({"answer": "maybe"}, "'maybe'"),
        ({"answer": "a", "item": "1"}, "items"),
    ],
)
def test_invalid_sheet_is_rejected(sheet_and_key, cells, message):
    sheet, key = sheet_and_key
    with pytest.raises(InputError, match=message):
        compute_agreement(key, {"rater": sheet.assign(**cells)})
