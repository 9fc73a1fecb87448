"""The paper's tables, from the audits of a study."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from unshortcut.core.schema.study import StudySummary
from unshortcut.reporting.blocks import (
    MISSING,
    Measurement,
    Table,
    filter_records,
    get_unique_values,
    group_records,
)
from unshortcut.reporting.sections.comparisons import (
    Comparison,
    Row,
    average_measurements,
    build_comparison_rows,
    find_best_cells,
    list_comparisons,
)

UNIT_NOTE = "Balanced accuracy in per cent and changes in points, with 95% intervals."
MEAN_NOTE = f"{UNIT_NOTE} Each cell is the mean over the datasets that scored it, of which there are n."
MITIGATION_NOTE = "Each score is the worse of the swapped and unswapped tests."
SMF_TABLE_NUMBERS = {"paraphrase": 17, "summary": 18, "neutral": 19}
#: The paper gives this detector's results in a table of its own.
SEPARATE_DETECTOR = "catch"
#: The labels of the rows before and after each kind of effect.
ROW_LABELS = {"induction": ("Random", "Shortcut"), "injection": ("Original", "Attacked")}


def build_main_tables(summary: StudySummary) -> list[Table]:
    """Return Tables 1 to 4 of `summary`."""
    mitigated = _list_comparisons(summary, "mitigation")
    names = get_unique_values(mitigated, "mitigation")
    chains = [name for name in names if "+" in name]
    chain_members = {member for chain in chains for member in (chain, *chain.split("+"))}
    intrinsic_rows = _build_mean_rows(summary, "induction")
    return [
        _build_mean_table(summary, 1, "Intrinsic shortcuts", ["Cue", "Training"], intrinsic_rows),
        build_injection_table(summary),
        _build_mitigation_table(
            summary, 3, "Mitigations", [item for item in mitigated if item.mitigation not in chains]
        ),
        _build_mitigation_table(
            summary,
            4,
            "Chained mitigations",
            [item for item in mitigated if item.mitigation in chain_members],
        ),
    ]


def build_injection_table(summary: StudySummary) -> Table:
    """Return Table 2 of `summary`: each detector before and after each attack."""
    rows = _build_mean_rows(summary, "injection")
    if rows:
        rows.insert(0, _build_standard_row(summary))
    note = "Each attack is compared with the original texts of its own rows."
    return _build_mean_table(summary, 2, "Injected shortcuts", ["Attack", "Texts"], rows, note)


def build_appendix_tables(summary: StudySummary) -> Iterator[Table]:
    """Yield Tables 8, 9 and 13 to 19 of `summary`."""
    yield _build_statistics_table(summary)
    yield _build_split_size_table(summary)
    yield _build_indicator_table(summary)
    induced = _list_comparisons(summary, "induction")
    yield _build_dataset_table(14, "Intrinsic shortcuts by dataset", induced, ROW_LABELS["induction"])
    injected = _list_comparisons(summary, "injection")
    separate = filter_records(injected, detector=SEPARATE_DETECTOR)
    others = [item for item in injected if item not in separate]
    for number, comparisons in ((15, others), (16, separate)):
        yield _build_dataset_table(
            number, "Injected shortcuts by dataset", comparisons, ROW_LABELS["injection"]
        )
    mitigated = _list_comparisons(summary, "mitigation")
    for name, number in SMF_TABLE_NUMBERS.items():
        comparisons = filter_records(mitigated, mitigation=name)
        title = f"The {name} mitigation by dataset"
        yield _build_dataset_table(number, title, comparisons, ("none", name), MITIGATION_NOTE)


def _list_comparisons(summary: StudySummary, kind: str) -> list[Comparison]:
    return [item for name, audit in summary.datasets.items() for item in list_comparisons(name, audit, kind)]


def _list_detectors(summary: StudySummary) -> list[str]:
    return get_unique_values(summary.scores, "detector")


def _create_table(
    number: int,
    title: str,
    header: Sequence[str],
    rows: Sequence[Row],
    note: str = "",
    bold_cells: frozenset[tuple[int, int]] = frozenset(),
) -> Table:
    return Table(
        f"Table {number}. {title}", header, rows, note, file_stem=f"table_{number:02}", bold_cells=bold_cells
    )


def _format_dataset_count(records: Sequence[object]) -> str:
    counts = [
        len(get_unique_values(items, "dataset")) for items in group_records(records, "detector").values()
    ]
    return "–".join(map(str, sorted({min(counts, default=0), max(counts, default=0)})))


def _build_standard_row(summary: StudySummary) -> Row:
    scores = filter_records(summary.scores, shortcut="none", mitigation="none", status="ok")
    cells: Row = []
    for detector in _list_detectors(summary):
        accuracies = list(
            filter(None, map(Measurement.from_estimate, filter_records(scores, detector=detector)))
        )
        cells.append(average_measurements(accuracies) if accuracies else MISSING)
    return ["none", "Original", _format_dataset_count(scores), *cells]


def _build_mean_rows(summary: StudySummary, kind: str) -> list[Row]:
    rows = []
    for shortcut, comparisons in group_records(_list_comparisons(summary, kind), "shortcut").items():
        cell_rows = build_comparison_rows(comparisons, "detector", _list_detectors(summary))
        for label, cells in zip((*ROW_LABELS[kind], "Change"), cell_rows, strict=True):
            rows.append([shortcut, label, _format_dataset_count(comparisons), *cells])
    return rows


def _build_mean_table(
    summary: StudySummary, number: int, title: str, labels: Sequence[str], rows: list[Row], note: str = ""
) -> Table:
    note = f"{MEAN_NOTE} The best detector of each row is in bold. {note}".strip()
    bold_cells = find_best_cells(rows, lambda row, _: row)
    return _create_table(number, title, [*labels, "n", *_list_detectors(summary)], rows, note, bold_cells)


def _build_mitigation_table(
    summary: StudySummary, number: int, title: str, comparisons: list[Comparison]
) -> Table:
    detectors = _list_detectors(summary)
    rows: list[Row] = []
    for attack, attack_comparisons in group_records(comparisons, "shortcut").items():
        previous_baseline = None
        for name, items in group_records(attack_comparisons, "mitigation").items():
            baseline, mitigated, change = build_comparison_rows(items, "detector", detectors)
            count = _format_dataset_count(items)
            if baseline != previous_baseline:  # they differ if the mitigations ran on different datasets
                rows.append([attack, "none", count, *baseline])
            previous_baseline = baseline
            rows += [[attack, name, count, *mitigated], [attack, "Change", count, *change]]
    note = f"{MEAN_NOTE} {MITIGATION_NOTE} The best score of each detector under each attack is in bold."
    bold_cells = find_best_cells(rows, lambda row, column: (rows[row][0], column))
    return _create_table(number, title, ["Attack", "Mitigation", "n", *detectors], rows, note, bold_cells)


def _build_dataset_table(
    number: int, title: str, comparisons: list[Comparison], labels: tuple[str, str], note: str = ""
) -> Table:
    datasets = get_unique_values(comparisons, "dataset")
    rows: list[Row] = []
    for shortcut, shortcut_comparisons in group_records(comparisons, "shortcut").items():
        for detector, items in group_records(shortcut_comparisons, "detector").items():
            cell_rows = build_comparison_rows(items, "dataset", datasets)
            rows += [
                [shortcut, detector, label, *cells]
                for label, cells in zip((*labels, "Change"), cell_rows, strict=True)
            ]
    note = f"{UNIT_NOTE} The best detector in each setting is in bold. {note}".strip()
    bold_cells = find_best_cells(rows, lambda row, column: (rows[row][0], rows[row][2], column))
    return _create_table(
        number, title, ["Shortcut", "Detector", "Setting", *datasets], rows, note, bold_cells
    )


def _build_statistics_table(summary: StudySummary) -> Table:
    rows: list[Row] = [
        [
            name,
            audit.data.fake,
            audit.data.real,
            f"{audit.text_lengths.characters:.1f}",
            f"{audit.text_lengths.words:.1f}",
        ]
        for name, audit in summary.datasets.items()
    ]
    header = ["Dataset", "Fake", "Real", "Characters", "Words"]
    return _create_table(
        8, "The datasets", header, rows, "Rows of each class, and the mean length of a text."
    )


def _build_split_size_table(summary: StudySummary) -> Table:
    rows: list[Row] = []
    for name, audit in summary.datasets.items():
        scores = filter_records(audit.scores, setting="intrinsic")
        rows += [
            [
                name,
                score.shortcut,
                score.pairing,
                score.n_train or MISSING,
                score.n_validation or MISSING,
                score.n_fake + score.n_real,
            ]
            for score in scores
            if score.detector == scores[0].detector  # every detector has the same splits
        ]
    header = ["Dataset", "Cue", "Fake in training", "Training", "Validation", "Pooled test"]
    return _create_table(9, "Sizes of the intrinsic splits", header, rows)


def _build_indicator_table(summary: StudySummary) -> Table:
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, audit in summary.datasets.items():
        for cue in filter_records(audit.cues, kind="indicator"):
            if cue.name == "perplexity":  # its bins differ between datasets
                continue
            for level in cue.distribution:
                cells[cue.name, level.level][name] = (
                    f"{round(level.fake * cue.n_fake)} / {round(level.real * cue.n_real)}"
                )
    rows: list[Row] = [
        [*key, *(cells[key].get(name, MISSING) for name in summary.datasets)] for key in sorted(cells)
    ]
    header = ["Indicator", "Value", *summary.datasets]
    return _create_table(13, "Indicators by label", header, rows, "Fake rows / real rows.")
