"""The `augment` command."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from unshortcut.api.options import (
    Assignments,
    Column,
    Columns,
    Location,
    Names,
    PresetName,
    Size,
    define_command,
    parse_config,
    start_session,
)
from unshortcut.api.output_paths import prepare_output_file, write_or_collect
from unshortcut.core.config import DatasetConfig
from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.log import log_result
from unshortcut.data.columns import flatten_columns, join_text_columns
from unshortcut.data.limits import ROWS_PER_CHUNK
from unshortcut.data.loader import Data, load_dataset_with_rows
from unshortcut.data.output import append_columns
from unshortcut.evaluation.folds import NO_FOLD
from unshortcut.experiments.augment import ORIGINAL, VariantBuilder, build_plan, count_workload
from unshortcut.experiments.cost import CostEstimate, estimate_cost
from unshortcut.experiments.data_checks import DataChecks

AUGMENT_COLUMNS = ("source_row", "variant")


@define_command
def augment(
    data: Data,
    out: Location | None = None,
    *,
    text: Columns | None = None,
    label: Column | None = None,
    id: Column | None = None,
    fake: object = None,
    real: object = None,
    group: Column | None = None,
    split: Column | None = None,
    validation: Data | None = None,
    test: Data | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    style: Names | None = None,
    attacks: Names | None = None,
    ready: Assignments | None = None,
    llm: Location | None = None,
    llm_url: str | None = None,
    llm_key_env: str | None = None,
    concurrency: int | None = None,
    prompts: Location | None = None,
    preset: PresetName | None = None,
    sample: Size | None = None,
    lead: Size | None = None,
    seed: int | None = None,
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> pd.DataFrame | Path | CostEstimate:
    """Return the input's rows, each followed by its variants, with `source_row` and `variant`.

    A variant is a copy of its source row with another text. Validation and test rows get none.
    With `out`, the rows are written there and its path is returned.
    """
    config = parse_config(locals())
    output_path = None if dry_run else prepare_output_file(out, AUGMENT_COLUMNS, data, config)
    dataset_config = config.select_group(DatasetConfig)
    dataset, input_rows = load_dataset_with_rows(data, dataset_config, config.cache, AUGMENT_COLUMNS)
    input_rows = _expose_text_columns(input_rows, dataset)
    checks = DataChecks(dataset, config.seed)
    styles = [name.strip() for item in config.style for name in item.split(",") if name.strip() != "none"]
    with start_session(config) as session:
        plan = build_plan(checks.full_sample, styles if config.style else None, session)
        if dry_run:
            return estimate_cost(count_workload(plan, dataset, session), session)
        log_result(" ".join(dataset.notes))
        # The output of `clean` already has these columns.
        if "duplicate_group" not in input_rows:
            input_rows = append_columns(input_rows, dataset, {"duplicate_group": checks.duplicate_groups})
        if "fold" not in input_rows:
            folds = pd.arrays.IntegerArray(checks.story_folds, mask=checks.story_folds == NO_FOLD)
            input_rows = append_columns(input_rows, dataset, {"fold": folds})
        builder = VariantBuilder(plan, dataset, session)
        result = write_or_collect(_interleave_variants(input_rows, builder), output_path)
    _log_variant_counts(builder)
    return result


def _expose_text_columns(input_rows: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Return `input_rows` with the dataset's text in top-level columns, which a variant can replace."""
    names = list(dataset.text_columns)
    if any(name not in input_rows for name in names):
        input_rows = flatten_columns(input_rows)
    texts = join_text_columns(input_rows.take(dataset.source_rows), names, dataset.name)
    if texts != dataset.texts:
        raise InputError(
            f"The files of {dataset.name} name their text columns differently."
            f" Rename them to {' + '.join(names)}."
        )
    return input_rows


def _interleave_variants(input_rows: pd.DataFrame, builder: VariantBuilder) -> Iterator[pd.DataFrame]:
    dataset = builder.dataset
    assert dataset.source_rows is not None
    *leading_columns, text_column = dataset.text_columns
    for start in range(0, len(input_rows), ROWS_PER_CHUNK):
        stop = min(start + ROWS_PER_CHUNK, len(input_rows))
        rows = range(*np.searchsorted(dataset.source_rows, [start, stop]))
        records: list[tuple[int, str, str | None]] = [(index, ORIGINAL, None) for index in range(start, stop)]
        records += [
            (dataset.source_rows[row], name, text) for row, name, text in builder.build_variants(rows)
        ]
        records.sort(key=lambda record: record[0])
        indices, names, texts = zip(*records, strict=True)
        chunk = input_rows.take(list(indices)).reset_index(drop=True)
        is_original = np.array([text is None for text in texts])
        # A variant is one text, so the other columns of a joined text are emptied.
        replacements = dict.fromkeys(leading_columns, "") | {text_column: pd.Series(texts, dtype=object)}
        for name, replacement in replacements.items():
            chunk[name] = chunk[name].astype(object).where(is_original, replacement)
        yield chunk.assign(source_row=np.array(indices) + 1, variant=names)


def _log_variant_counts(builder: VariantBuilder) -> None:
    if builder.plan.styles:
        log_result(f"Rewrites: {builder.tally.format_counts()}.")
    if builder.cue_edits:
        log_result(f"Toggled cues: {', '.join(edit.name for edit in builder.cue_edits)}.")
    counted_names = [name for name, _ in builder.counts]
    for name in dict.fromkeys([*builder.plan.styles, *builder.plan.ready_columns, *counted_names]):
        log_result(f"{name}: {builder.counts[name, 1]:,} fake and {builder.counts[name, 0]:,} real variants.")
    if not builder.counts:
        log_result("No variant was added. See --style, --ready and --attacks surface.")
