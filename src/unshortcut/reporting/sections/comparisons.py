"""Table rows of paired accuracies, averaged over datasets so that each change follows from its two rows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import hypot
from statistics import fmean

from unshortcut.core.schema.audit import AuditSummary
from unshortcut.core.schema.base import Effect, Score
from unshortcut.reporting.blocks import MISSING, Measurement, filter_records, group_records
from unshortcut.reporting.sections.audit import select_worse_test

Row = list[object]


@dataclass(frozen=True)
class Comparison:
    """One effect on one dataset, with the two scores that it compares."""

    dataset: str
    detector: str
    shortcut: str
    mitigation: str
    before: Measurement
    after: Measurement
    change: Measurement


def list_comparisons(dataset: str, audit: AuditSummary, kind: str) -> Iterator[Comparison]:
    """Yield the effects of `kind` (induction, injection or mitigation) in the `audit` of `dataset`."""
    for effect in filter_records(audit.effects, kind=kind):
        before, after = map(Measurement.from_estimate, _find_scores(audit, effect))
        if before and after:
            key = (str(effect.detector), str(effect.shortcut), str(effect.mitigation))
            yield Comparison(dataset, *key, before, after, Measurement.from_change(effect))


def _find_scores(audit: AuditSummary, effect: Effect) -> tuple[Score, Score]:
    def find_score(setting: str, pairing: str | None, mitigation: str | None = "none") -> Score:
        scores = filter_records(audit.scores, detector=effect.detector, shortcut=effect.shortcut)
        return filter_records(scores, setting=setting, pairing=pairing, mitigation=mitigation)[0]

    if effect.kind == "induction":
        return find_score("control", effect.pairing), find_score("intrinsic", effect.pairing)
    attacked = find_score("injected", effect.pairing)
    if effect.kind == "injection":
        return find_score("standard", None), attacked
    return select_worse_test(attacked), select_worse_test(
        find_score("injected", effect.pairing, effect.mitigation)
    )


def average_measurements(measurements: Sequence[Measurement]) -> Measurement:
    """Return the mean of `measurements` on disjoint rows, whose margins add in quadrature."""
    mean = fmean(measurement.value for measurement in measurements)
    lower_margin = hypot(*(measurement.value - measurement.low for measurement in measurements))
    upper_margin = hypot(*(measurement.high - measurement.value for measurement in measurements))
    count = len(measurements)
    return replace(
        measurements[0], value=mean, low=mean - lower_margin / count, high=mean + upper_margin / count
    )


def _average_comparisons(comparisons: Sequence[Comparison]) -> list[Measurement]:
    """Average over pairings and then over datasets. The change is that between the printed values."""
    by_dataset = group_records(comparisons, "dataset").values()
    before, after, change = (
        average_measurements(
            [average_measurements([getattr(item, side) for item in items]) for items in by_dataset]
        )
        for side in ("before", "after", "change")
    )
    return [before, after, replace(change, value=round(after.value, 1) - round(before.value, 1))]


def build_comparison_rows(
    comparisons: Sequence[Comparison], column_attribute: str, columns: Sequence[str]
) -> tuple[Row, Row, Row]:
    """Return the cells before, after and of the change, for each of the `columns` of `comparisons`.

    `column_attribute` is "detector" or "dataset".
    """
    groups = group_records(comparisons, column_attribute)
    cells = [_average_comparisons(groups[name]) if name in groups else [MISSING] * 3 for name in columns]
    return [cell[0] for cell in cells], [cell[1] for cell in cells], [cell[2] for cell in cells]


def find_best_cells(
    rows: Sequence[Row], get_group: Callable[[int, int], Hashable]
) -> frozenset[tuple[int, int]]:
    """Return the indices of the highest accuracies in `rows`, within each `get_group(row, column)`."""
    groups: dict[Hashable, dict[tuple[int, int], float]] = defaultdict(dict)
    for row_index, row in enumerate(rows):
        for column_index, cell in enumerate(row):
            if isinstance(cell, Measurement) and not cell.is_change:
                groups[get_group(row_index, column_index)][row_index, column_index] = round(cell.value, 1)
    return frozenset(
        index
        for values in groups.values()
        for index, value in values.items()
        if len(values) > 1 and value == max(values.values())
    )
