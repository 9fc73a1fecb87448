import pytest

from unshortcut.core.schema.base import Change
from unshortcut.reporting.blocks import Measurement
from unshortcut.reporting.findings.common import describe_change
from unshortcut.reporting.sections.comparisons import average_measurements, find_best_cells


def test_margins_of_a_mean_add_in_quadrature():
    mean = average_measurements([Measurement(60, 57, 66), Measurement(80, 76, 88)])
    assert (mean.value, mean.low, mean.high) == pytest.approx((70, 67.5, 75))


def test_best_cells_include_ties_and_exclude_changes_and_single_values():
    rows = [
        ["label", Measurement(70.01, 0, 100), Measurement(70.04, 0, 100), Measurement(60, 0, 100)],
        ["label", Measurement(1, 0, 2, is_change=True), Measurement(5, 0, 9, is_change=True), "–"],
        ["label", Measurement(70, 0, 100), "–", "–"],
    ]
    assert find_best_cells(rows, lambda row, _: row) == {(0, 1), (0, 2)}


def test_small_change_is_described_with_one_decimal():
    change = Change(before=0.916, after=0.904, points=-1.2, low=-2.4, high=-0.01)
    assert describe_change(change) == "from 91.6% to 90.4% (-1.2 points; 95% interval -2.4 to +0.0)"
