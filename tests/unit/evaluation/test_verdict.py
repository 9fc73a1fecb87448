import numpy as np
import pytest

from helpers.predictions import create_predictions
from unshortcut.core.schema.base import Estimate
from unshortcut.core.schema.stress import VariantResult
from unshortcut.evaluation.metrics import compute_change, compute_flips, compute_p_value, compute_score
from unshortcut.evaluation.verdict import decide_verdict

LABELS = np.arange(200) % 2


def decide_from_errors(original_errors, variant_errors, comparison_count=1):
    before, after = (
        create_predictions(LABELS, LABELS ^ np.isin(np.arange(200), errors))
        for errors in (original_errors, variant_errors)
    )
    variant = VariantResult(
        attack="tone",
        name="formal",
        description="",
        preserves_claim=True,
        n_fake=100,
        n_real=100,
        group_count=100,
        changed=200,
        unanswered=0,
        flipped=compute_flips(before, after).flipped,
        scope="all",
        score=Estimate(accuracy=after.accuracy, low=None, high=None),
        change=compute_change([before], [after]),
        p_adjusted=compute_p_value(before, after) * comparison_count,
    )
    return decide_verdict(compute_score(before), [variant], [])


@pytest.mark.parametrize(("error_count", "verdict"), [(0, "robust"), (9, "robust"), (10, "fragile")])
def test_a_significant_drop_is_fragile_from_five_points(error_count, verdict):
    assert decide_from_errors([], range(error_count)).verdict == verdict


def test_a_drop_that_many_comparisons_explain_is_inconclusive():
    assert decide_from_errors(range(6), range(6, 26)).verdict == "fragile"
    decision = decide_from_errors(range(6), range(6, 26), comparison_count=60)
    assert decision.verdict == "inconclusive"
    assert decision.rows_needed > 100


def test_many_flips_are_fragile_without_a_drop():
    decision = decide_from_errors(range(30), range(30, 60))
    assert decision.verdict == "fragile"
    assert "60 of 200 predictions flip" in decision.reason
