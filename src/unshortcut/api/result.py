"""What the commands return."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from unshortcut.core.files import write_directory_atomically
from unshortcut.core.run import SUMMARY_FILE, Run, serialize_summary, write_json
from unshortcut.core.schema.base import Summary
from unshortcut.core.types import Json
from unshortcut.data.output import write_table
from unshortcut.experiments.cost import CostEstimate
from unshortcut.reporting import pages

#: The public name of what `dry_run` returns.
Plan = CostEstimate


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finished run. A notebook displays its report.

    Attributes:
        typed_summary: The summary as a pydantic model.
        folder: The run directory, or None if nothing was written.
        tables: The tables that are saved as CSV files, by file stem.
        failures: A message for each `fail_*` gate that did not pass.
    """

    typed_summary: Summary
    folder: Path | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    failures: Sequence[str] = ()

    @cached_property
    def summary(self) -> Json:
        """The content of `summary.json`."""
        return serialize_summary(self.typed_summary)

    @property
    def verdict(self) -> str | None:
        """The verdict of `stress`, and None for other commands."""
        return self.typed_summary.verdict

    @property
    def scores(self) -> pd.DataFrame:
        """One row per detector and condition."""
        return _flatten_records(self.summary["scores"])

    @property
    def cues(self) -> pd.DataFrame:
        """One row per tested cue."""
        return _flatten_records(self.summary["cues"])

    @property
    def predictions(self) -> pd.DataFrame:
        """One row per test text of each score."""
        if "predictions" in self.tables:
            return self.tables["predictions"]
        if self.folder and (self.folder / "predictions.csv").exists():
            return pd.read_csv(self.folder / "predictions.csv", dtype={"id": str})
        return pd.DataFrame()

    def __repr__(self) -> str:
        findings = [f"- {finding.title}: {finding.detail}" for finding in self.typed_summary.findings]
        return "\n".join([self.typed_summary.headline, *findings])

    def _repr_html_(self) -> str:
        page = html.escape(pages.render_report(self.typed_summary))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


def _flatten_records(records: list[Json]) -> pd.DataFrame:
    scalar_records = [
        {name: value for name, value in record.items() if not isinstance(value, list)} for record in records
    ]
    return pd.json_normalize(scalar_records, sep="_")


def finish_run(
    run: Run,
    output_directory: Path | None,
    failures: Sequence[str] = (),
    write_model: Callable[[Path], None] | None = None,
) -> Result:
    """Add the findings to `run`, and save it if there is an `output_directory`.

    `write_model` writes a model's own files, card included, into the directory that it is given.
    """
    summary = run.summary.model_copy(update=dict(pages.build_findings(run.summary)))
    if output_directory:
        forms = [f"{name}.csv" for name in run.tables if name.startswith("rating_sheet")]
        kind = "model" if write_model else "run"
        with write_directory_atomically(output_directory, kind, forms) as directory:
            write_json(directory / SUMMARY_FILE, serialize_summary(summary))
            exported_tables = {
                name: pd.DataFrame(list(table.rows), columns=list(table.header))
                for name, table in pages.get_exported_tables(summary).items()
            }
            for name, table in (run.tables | exported_tables).items():
                write_table(directory / f"{name}.csv", [table])
            for format_name in ("html", "md", "latex") if summary.command == "study" else ("html",):
                for name, content in pages.render_files(summary, format_name).items():
                    (directory / name).write_bytes(content)
            if write_model:
                (directory / "README.md").write_text(pages.render_report(summary, "md"), encoding="utf-8")
                write_model(directory)
    return Result(summary, output_directory, run.tables, failures)
