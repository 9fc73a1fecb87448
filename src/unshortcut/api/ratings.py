"""The `ratings` command."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from unshortcut.api.options import Location, define_command
from unshortcut.api.report import report
from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.files import add_file
from unshortcut.core.run import SUMMARY_FILE, format_json, read_summary, serialize_summary
from unshortcut.core.schema.audit import AuditSummary
from unshortcut.data.columns import get_column_texts, resolve_column
from unshortcut.data.tables import read_table
from unshortcut.evaluation.ratings import compute_agreement


@define_command
def ratings(folder: Location, sheets: Sequence[Location]) -> pd.DataFrame:
    """Score completed copies of a run's rating sheet, one per rater, and add the scores to its report."""
    run_directory = Path(folder)
    summary = read_summary(run_directory)
    key_path = run_directory / "rating_key.csv"
    if not (isinstance(summary, AuditSummary) and key_path.exists()):
        raise InputError(f"{folder} has no rating sheet. Run the audit with --analyses ratings.")
    answers = {str(sheet): _read_columns(Path(sheet), ("item", "answer")) for sheet in sheets}
    records = compute_agreement(_read_columns(key_path, ("item", "task", "truth")), answers)
    summary = summary.model_copy(
        update={"analyses": summary.analyses.model_copy(update={"ratings": records})}
    )
    add_file(run_directory, SUMMARY_FILE, format_json(serialize_summary(summary)).encode())
    report(run_directory)
    return pd.DataFrame([record.to_json() for record in records])


def _read_columns(path: Path, names: Sequence[str]) -> pd.DataFrame:
    table = read_table(path, DatasetConfig(), [])
    return pd.DataFrame(
        {
            name: get_column_texts(table[resolve_column(table, name, "The column", path.name)])
            for name in names
        }
    )
