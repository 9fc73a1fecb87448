"""The `clean` command."""

from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from unshortcut.api.options import Column, Columns, Location, define_command, parse_config
from unshortcut.api.output_paths import prepare_output_file, write_or_collect
from unshortcut.core.config import DatasetConfig
from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.log import log_result
from unshortcut.core.schema.base import DataSummary
from unshortcut.cues.cleaning import CleaningRules
from unshortcut.data.loader import Data, load_dataset_with_rows
from unshortcut.data.output import append_columns
from unshortcut.evaluation.folds import NO_FOLD
from unshortcut.experiments.clean import CleanedData, clean_dataset
from unshortcut.reporting.clean import describe_cleaning
from unshortcut.reporting.sections.common import describe_data

CLEAN_COLUMNS = ("clean_text", "duplicate_group", "fold", "sample_weight", "issues")
RULES_SUFFIX = ".cleaner.json"
#: The key of the cleaning rules in the `attrs` of a returned DataFrame.
RULES_ATTRIBUTE = "cleaner"
WEIGHT_DECIMALS = 6


@define_command
def clean(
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
    seed: int | None = None,
    cache: Location | None = None,
    force: bool = False,
    progress: bool = True,
) -> pd.DataFrame | Path:
    """Add `clean_text`, `duplicate_group`, `fold`, `sample_weight` and `issues` to every input row.

    Returns the rows, or `out` if it is given. `TextCleaner.load` takes either, to clean new texts alike.
    """
    config = parse_config(locals())
    output_path = prepare_output_file(out, CLEAN_COLUMNS, data, config)
    rules_path = output_path and get_rules_path(output_path)
    if rules_path and rules_path.exists() and not config.force:
        _require_rules_file(rules_path)
    dataset_config = config.select_group(DatasetConfig)
    dataset, input_rows = load_dataset_with_rows(data, dataset_config, config.cache, CLEAN_COLUMNS)
    cleaned = clean_dataset(dataset, config.seed)
    result = write_or_collect([_append_clean_columns(input_rows, dataset, cleaned)], output_path)
    data_summary = DataSummary.model_validate(dataset.summary)
    for line in (describe_data(data_summary), *dataset.notes, *describe_cleaning(cleaned)):
        log_result(line)
    if isinstance(result, pd.DataFrame):
        result.attrs[RULES_ATTRIBUTE] = cleaned.rules.model_dump(mode="json")
    elif rules_path:
        cleaned.rules.write(rules_path)
        log_result(f"Wrote {rules_path}, with which unshortcut.TextCleaner.load cleans new texts.")
    return result


def get_rules_path(path: Path) -> Path:
    """Return the rules file of the output file `path`, or `path` if it is a rules file."""
    return path if path.name.endswith(RULES_SUFFIX) else path.with_name(path.name + RULES_SUFFIX)


def _require_rules_file(path: Path) -> None:
    try:
        CleaningRules.read(path)
    except InputError:
        raise InputError(f"{path} exists and was not written by clean. Add --force to replace it.") from None


def _append_clean_columns(input_rows: pd.DataFrame, dataset: Dataset, cleaned: CleanedData) -> pd.DataFrame:
    has_issue = np.stack(list(cleaned.issues.values()), axis=1)  # (row, issue)
    columns = {
        "clean_text": cleaned.texts,
        "duplicate_group": cleaned.duplicate_groups,
        # Not -1, which scikit-learn's PredefinedSplit reads as "always train on this row".
        "fold": pd.arrays.IntegerArray(cleaned.folds, mask=cleaned.folds == NO_FOLD),
        "sample_weight": cleaned.sample_weights.round(WEIGHT_DECIMALS),
        "issues": [";".join(compress(cleaned.issues, flags)) for flags in has_issue.tolist()],
    }
    rows = append_columns(input_rows, dataset, columns)
    return rows.assign(issues=rows["issues"].fillna("dropped"))
