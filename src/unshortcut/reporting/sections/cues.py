"""The report elements for cues, near-duplicates and stories, which `audit` includes."""

from collections.abc import Iterator, Sequence

from unshortcut.core.schema.cues import CueResult, DataCheckSummary, DuplicateSummary, StorySummary
from unshortcut.evaluation.cue_gate import explain_insufficient_power
from unshortcut.reporting.blocks import CueCard, CueCards, Section, Table, format_change, format_percent
from unshortcut.reporting.findings.cues import format_cue_title

MAX_CUE_CARDS = 6
MAX_KEY_CUES = 10
MAX_CARD_TERMS = 4


def build_cue_section(summary: DataCheckSummary) -> Section:
    """Return the section with the distributions and the table of the cues in `summary`."""
    flagged = summary.flagged_cues
    strongest = [_build_card(cue) for cue in flagged if cue.kind != "indicator"][:MAX_CUE_CARDS]
    return Section(
        "Cues in the data",
        "A cue is flagged when its association with the label is both large and significant after correction"
        " for every cue tested.",
        [
            CueCards("The strongest cues", strongest),
            CueCards(
                "The four indicators", [_build_card(cue) for cue in summary.cues if cue.kind == "indicator"]
            ),
            _build_cue_table("Every flagged cue", flagged),
        ],
    )


def build_cue_key_table(summary: DataCheckSummary) -> Table:
    """Return the table of the strongest flagged cues in `summary`, for the terminal."""
    return _build_cue_table("Flagged cues", summary.flagged_cues[:MAX_KEY_CUES])


def _build_card(cue: CueResult) -> CueCard:
    note = f"{cue.accuracy:.0%} accuracy alone"
    if cue.merged_terms:
        relation = "the same story as" if cue.is_story else "marks the same rows as"
        terms = ", ".join(f"“{term}”" for term in cue.merged_terms[:MAX_CARD_TERMS])
        note += f"; {relation} {terms}"
    return CueCard(
        format_cue_title(cue),
        cue.flagged,
        note,
        [(level.level, level.fake, level.real) for level in cue.distribution],
        quote_label=cue.top_level.predicted_label,
        quote=cue.excerpts[0] if cue.excerpts else "",
    )


def _build_cue_table(title: str, cues: Sequence[CueResult]) -> Table:
    rows = [
        [
            format_cue_title(cue),
            format_percent(cue.accuracy),
            f"{cue.top_level.level}: {cue.top_level.fake:.0%} of fake, {cue.top_level.real:.0%} of real",
            _format_p_value(cue.p_adjusted),
        ]
        for cue in cues
    ]
    header = ["Cue", "Alone, %", "Most predictive value", "Adjusted p"]
    return Table(title, header, rows, collapsed=len(rows) > MAX_KEY_CUES)


def _format_p_value(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def build_data_check_rows(summary: DataCheckSummary) -> list[list[str]]:
    """Return a [check, result, detail] row for each check in `summary` that has no section of its own."""
    rows = [
        [f"the column {name}", "skipped", f"a {reason}"] for name, reason in summary.excluded_columns.items()
    ]
    rows += _build_duplicate_rows(summary.repeats)
    if summary.stories:
        rows.append(_build_story_row(summary.stories))
    negative_result = "inconclusive" if explain_insufficient_power(summary) else "passed"
    if not any(cue.kind == "word" for cue in summary.cues):
        rows.append(["words and phrases", negative_result, "none was flagged"])
    for cue in summary.cues:
        if not cue.flagged:
            detail = f"{cue.accuracy:.0%} alone, adjusted p {_format_p_value(cue.p_adjusted)}"
            rows.append([format_cue_title(cue), negative_result, detail])
    return rows


def _build_duplicate_rows(duplicates: DuplicateSummary) -> Iterator[list[str]]:
    yield [
        "near-duplicates",
        "found" if duplicates.row_count else "passed",
        f"{duplicates.row_count:,} rows at a similarity of {duplicates.similarity:.1f} or more;"
        f" {duplicates.group_count:,} independent groups",
    ]
    detail = f"{duplicates.conflicting:,} rows duplicate or nearly duplicate a row of the other label."
    if duplicates.conflicting:
        detail += "".join(f" “{example.text}” ({example.label})" for example in duplicates.examples)
    yield ["conflicting labels", "found" if duplicates.conflicting else "passed", detail]
    if inflation := duplicates.inflation:
        detail = f"ignoring groups changes TF-IDF by {format_change(inflation)} points"
        yield ["random split", "found" if inflation.low > 0 else "passed", detail]


def _build_story_row(stories: StorySummary) -> list[str]:
    if not stories.story_count:
        return ["stories", "passed", "no cluster of rows about one event"]
    detail = f"{stories.row_count:,} rows in {stories.story_count} stories"
    if stories.unseen:
        detail += f"; holding them out changes TF-IDF by {format_change(stories.unseen)} points"
    return ["stories", "found", detail]
