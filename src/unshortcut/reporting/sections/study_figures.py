"""The paper's figures that compare datasets, and the tables of their values."""

from collections.abc import Iterator

from unshortcut.core.schema.audit import AuditSummary
from unshortcut.core.schema.base import Estimate
from unshortcut.core.schema.cues import CueResult
from unshortcut.core.schema.study import StudySummary
from unshortcut.evaluation.metrics import compute_difficulty_and_separability
from unshortcut.reporting.blocks import (
    MISSING,
    BarChart,
    Block,
    Charts,
    Heatmap,
    Measurement,
    Table,
    filter_records,
    format_percent,
    get_unique_values,
    group_records,
)
from unshortcut.reporting.sections.analyses import ACCURACY_LABEL
from unshortcut.reporting.sections.comparisons import Row, find_best_cells


def build_indicator_figure(audit: AuditSummary) -> Charts:
    """Return Figure 5: the distribution of each indicator of `audit` by label."""
    charts = [
        _build_distribution_chart(cue.name, cue) for cue in filter_records(audit.cues, kind="indicator")
    ]
    return Charts("Figure 5. Indicators by label", charts, file_stem="figure_05")


def build_perplexity_figure(summary: StudySummary) -> Charts:
    """Return Figure 14: the distribution of perplexity by label in each dataset of `summary`."""
    charts = [
        _build_distribution_chart(name, cue)
        for name, audit in summary.datasets.items()
        for cue in filter_records(audit.cues, name="perplexity")
    ]
    note = "Each dataset's bins have about equal numbers of rows."
    return Charts("Figure 14. Perplexity by label", charts, note, file_stem="figure_14")


def _build_distribution_chart(title: str, cue: CueResult) -> BarChart:
    series = {
        "real": [100 * level.real for level in cue.distribution],
        "fake": [100 * level.fake for level in cue.distribution],
    }
    return BarChart(title, "Rows of the class, %", [level.level for level in cue.distribution], series)


def build_accuracy_blocks(summary: StudySummary) -> Iterator[Block]:
    """Yield Figure 10 and its table: each detector of `summary` on each original dataset."""
    scores = filter_records(summary.scores, shortcut="none", mitigation="none", status="ok")
    if not scores:
        return
    detectors = get_unique_values(scores, "detector")
    datasets = get_unique_values(scores, "dataset")
    accuracies = {(score.dataset, score.detector): Measurement.from_estimate(score) for score in scores}
    series = {
        detector: [accuracies.get((dataset, detector)) for dataset in datasets] for detector in detectors
    }
    yield Charts(
        "Figure 10. Accuracy on each dataset",
        [BarChart("Original data", ACCURACY_LABEL, datasets, series)],
        "Lines are 95% intervals.",
        file_stem="figure_10",
        has_table=True,
    )
    rows: list[Row] = []
    for dataset in datasets:
        cells = [accuracies.get((dataset, detector)) for detector in detectors]
        measures = compute_difficulty_and_separability([cell.value / 100 for cell in cells if cell])
        rows.append([dataset, *(cell or MISSING for cell in cells), *(f"{value:.3f}" for value in measures)])
    yield Table(
        "Accuracy, difficulty and separability",
        ["Dataset", *detectors, "Difficulty", "Separability"],
        rows,
        "Balanced accuracy in per cent with 95% intervals; the best detector is in bold. Difficulty is"
        " one minus the best accuracy, and separability is the detectors' mean absolute deviation.",
        file_stem="figure_10",
        bold_cells=find_best_cells(rows, lambda row, _: row),
    )


def build_cross_dataset_blocks(summary: StudySummary) -> Iterator[Block]:
    """Yield Figure 11 and its table: the cross-dataset scores of `summary`."""
    datasets = get_unique_values(summary.cross_dataset, "tested")
    heatmaps = []
    rows: list[Row] = []
    for detector, scores in group_records(summary.cross_dataset, "detector").items():
        percentages = {
            (score.trained, score.tested): 100 * score.accuracy
            for score in scores
            if score.accuracy is not None
        }
        matrix = [[percentages.get((trained, tested)) for tested in datasets] for trained in datasets]
        heatmaps.append(Heatmap(detector, "Trained on", "Tested on", datasets, matrix))
        for trained, row_scores in group_records(scores, "trained").items():
            cells = [
                Measurement.from_estimate(Estimate(accuracy=score.accuracy, low=score.low, high=score.high))
                or format_percent(score.accuracy)  # 0.4.2 stored no intervals
                for score in row_scores
            ]
            rows.append([detector, trained, *cells])
    note = "Balanced accuracy in per cent, under one seed, without near-duplicates of the training rows."
    title = "Trained on one dataset and tested on another"
    yield Charts(f"Figure 11. {title}", heatmaps, note, file_stem="figure_11", has_table=True)
    yield Table(
        title,
        ["Detector", "Trained on", *datasets],
        rows,
        f"{note} The best score on each dataset is in bold.",
        collapsed=True,
        file_stem="figure_11",
        bold_cells=find_best_cells(rows, lambda _, column: column),
    )
