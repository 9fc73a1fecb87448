"""Sections that the reports of several commands share."""

from collections.abc import Mapping, Sequence

from unshortcut.core.schema.base import DataSummary, Metrics, Summary
from unshortcut.reporting.blocks import Chart, Charts, Section, Table

INTERVAL_NOTE = "Balanced accuracy with its 95% interval. The dashed line is chance."
REVISION_CHARACTERS = 40


def _format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items()) or "none"


def describe_data(data: DataSummary) -> str:
    """Return the row counts of `data` as a sentence."""
    counts = f"{data.rows:,} rows: {data.fake:,} fake, {data.real:,} real."
    dropped = ", ".join(f"{count:,} ({reason})" for reason, count in data.dropped.items())
    return f"{counts} Dropped: {dropped}." if dropped else counts


def describe_sampling(summary: Summary) -> str:
    """Return a sentence for each stage of `summary` that read only a sample."""
    sampling = summary.sampling
    sentences = [
        f"{stage} read a sample of {row_count:,} rows."
        for stage, row_count in (("Cue checks", sampling.leak_rows), ("Models", sampling.model_rows))
        if row_count is not None and row_count < summary.data.rows
    ]
    if llm := sampling.llm:
        truncation = f", {llm.cut:,} of them truncated to at most {llm.lead_words} words" if llm.cut else ""
        sentences.append(f"The LLM restyled {llm.rows:,} rows{truncation}.")
    return " ".join(sentences)


def describe_scope(summary: Summary) -> str:
    """Return the row counts and sample sizes of `summary`."""
    return f"{describe_data(summary.data)} {describe_sampling(summary)}".strip()


def build_calibration_charts(
    scores: Sequence[tuple[str, str, Metrics]], file_stem: str | None = None
) -> Charts:
    """Return reliability diagrams of `scores`: (chart title, series name, metrics), as `file_stem`."""
    charts: dict[str, Chart] = {}
    for title, series_name, score in scores:
        if score.reliability and score.ece is not None:
            chart = Chart(title, "Confidence", "Accuracy", {}, x_range=(0.5, 1), diagonal=True)
            points = [(point.confidence, point.accuracy) for point in score.reliability]
            charts.setdefault(title, chart).series[f"{series_name} (ECE {100 * score.ece:.0f})"] = points
    note = "A well-calibrated detector follows the diagonal. ECE is its mean distance from it, in points."
    return Charts("Calibration", list(charts.values()), note, collapsed=True, file_stem=file_stem)


def build_rewrites_section(summary: Summary) -> Section:
    """Return the rows that each attack of `summary` kept and lost, and the counts of each style."""
    attack_rows = [
        [
            attack.name,
            ", ".join(attack.styles),
            attack.rows,
            _format_counts(attack.lost["fake"]),
            _format_counts(attack.lost["real"]),
            f"{'yes' if attack.moved else 'no'} ({attack.separation:.0%})",
        ]
        for attack in summary.attacks
    ]
    style_rows = [
        [
            counts.style,
            counts.requested,
            counts.generated,
            counts.cached,
            counts.kept,
            _format_counts(counts.failed),
        ]
        for counts in summary.rewrites
    ]
    attack_table = Table(
        "Attacks",
        ["Attack", "Styles", "Rows scored", "Fake rows lost", "Real rows lost", "Style shift detected"],
        attack_rows,
        "In brackets: the percentage of held-out rows whose styles a character n-gram model tells apart.",
    )
    style_table = Table(
        "Styles", ["Style", "Requested", "Generated", "Cached", "Kept", "Failed"], style_rows, collapsed=True
    )
    intro = (
        "Every rewrite is checked. A row that fails in one style is excluded from that attack;"
        " a failed mitigation rewrite falls back to its input."
    )
    return Section("Rewrites", intro, [attack_table, style_table])


def build_method_section(summary: Summary) -> Section:
    """Return how the data of `summary` was read, and the models and settings of the run."""
    notes = [describe_data(summary.data), *summary.reading, describe_sampling(summary)]
    model_rows = [
        [
            name,
            model.get("revision", model.get("server", ""))[:REVISION_CHARACTERS],
            model.get("precision", ""),
        ]
        for name, model in summary.settings.get("models", {}).items()
    ]
    setting_rows = [
        [name, ", ".join(map(str, value)) if isinstance(value, list) else value]
        for name, value in summary.settings.items()
        if name != "models" and value not in (None, [], {})
    ]
    return Section(
        "Method",
        "Intervals come from a bootstrap over groups of rows. They exclude the variance of training.",
        [
            Table("Input", ["Note"], [[note] for note in notes if note]),
            Table("Models", ["Model", "Revision", "Precision"], model_rows, collapsed=True),
            Table("Settings", ["Setting", "Value"], setting_rows, collapsed=True),
        ],
    )
