"""Prints results. Imports are deferred to keep `--help` fast."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from unshortcut.api.result import Plan, Result
    from unshortcut.core.dataset import Dataset

_SEVERITY_COLOURS = {"bad": "red", "warning": "yellow", "good": "green"}
#: The table width when standard output is not a terminal.
REDIRECTED_WIDTH = 140
PREVIEW_CHARACTERS = 140


def remove_control_characters(value: object) -> str:
    """Return `value` as text that cannot contain terminal escape sequences."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", str(value))


class EchoHandler(logging.Handler):
    """Prints log records without control characters, on standard error if `use_stderr`."""

    def __init__(self, use_stderr: bool) -> None:
        super().__init__()
        self.use_stderr = use_stderr

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(remove_control_characters(record.getMessage()), err=self.use_stderr)


def print_result(command_name: str, result: Any, out: str | None) -> None:
    """Print the `result` of the command `command_name`, whose `--out` was `out`."""
    from unshortcut.api.result import Plan, Result

    if command_name == "report":  # it logs the paths that it wrote
        return
    if isinstance(result, Result):
        _print_run(result)
    elif isinstance(result, Plan):
        _print_plan(result)
    elif isinstance(result, Path):
        click.echo(f"Wrote {result}")
    elif command_name == "claims":
        click.echo(f"Wrote {len(result) // 2:,} pairs of claims to {out}")
        for reason, count in result.attrs["dropped"].items():
            click.echo(f"Dropped {count:,}: {reason}")
    else:
        _PRINTERS[command_name](result)


def _print_table(title: str, header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    if not rows:
        return
    table = Table(
        *(Column(Text(remove_control_characters(name)), overflow="fold") for name in header),
        title=Text(remove_control_characters(title), "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
    )
    for row in rows:
        table.add_row(*(Text(remove_control_characters(cell)) for cell in row))
    console = Console()
    Console(width=console.width if console.is_terminal else REDIRECTED_WIDTH).print(table)


def _print_run(result: "Result") -> None:
    from unshortcut.reporting.pages import build_key_tables
    from unshortcut.reporting.sections.common import describe_data, describe_sampling

    summary = result.typed_summary
    scope = [
        f"{summary.name}: {describe_data(summary.data)}",
        " ".join(summary.reading),
        describe_sampling(summary),
    ]
    click.echo(remove_control_characters("\n".join(filter(None, scope))) + "\n")
    for table in build_key_tables(summary):
        _print_table(table.title, table.header, table.rows)
    click.secho(remove_control_characters(summary.headline), bold=True)
    for finding in summary.findings:
        title = click.style(remove_control_characters(finding.title), fg=_SEVERITY_COLOURS[finding.level])
        click.echo(f"- {title}. {remove_control_characters(finding.detail)}")
    for name, reason in summary.skipped.items():
        click.echo(remove_control_characters(f"- Skipped the {name}: {reason}."))
    if result.folder:
        click.echo(f"\nReport: {result.folder / 'report.html'}")
    for failure in result.failures:
        click.secho(f"Failed: {remove_control_characters(failure)}", fg="red", err=True)


def _print_plan(plan: "Plan") -> None:
    from unshortcut.reporting.progress import format_duration

    click.echo(f"LLM calls: at most {plan.calls:,}" + (f", to {plan.llm}" if plan.llm else ""))
    click.echo(f"Tokens: about {plan.prompt_tokens:,} in and {plan.reply_tokens:,} out")
    click.echo(f"Fits: {plan.fits:,}")
    click.echo(f"Time: roughly {format_duration(plan.seconds)} on two cores, if nothing is cached")
    click.echo(f"Texts would go to: {', '.join(plan.addresses) or 'no address; they stay on this machine'}")


def _print_dataset(dataset: "Dataset") -> None:
    from unshortcut.core.schema.base import DataSummary
    from unshortcut.reporting.sections.common import describe_data

    counts = DataSummary.model_validate(dataset.summary)
    lines = [f"{dataset.name}: {describe_data(counts)}", *dataset.notes]
    if counts.duplicates:
        lines.append(f"{counts.duplicates:,} rows repeat an earlier text; they are kept.")
    if not dataset.english:
        lines.append("The texts are not in English: the English-only indicators and attacks will be skipped.")
    if dataset.parts is not None:
        sizes = [
            f"{(dataset.parts == part).sum():,} {name}"
            for part, name in enumerate(("train", "validation", "test"))
        ]
        lines.append(f"Your split: {', '.join(sizes)}.")
    for label, name in ((1, "fake"), (0, "real")):
        first_text = dataset.texts[int((dataset.labels == label).argmax())]
        lines.append(f"First {name}: {' '.join(first_text.split())[:PREVIEW_CHARACTERS]}")
    click.echo(remove_control_characters("\n".join(lines)))


def _print_ratings(agreement: "pd.DataFrame") -> None:
    _print_table(
        "", list(agreement.columns), agreement.round(3).astype(object).fillna("–").to_numpy().tolist()
    )


def _print_benchmarks(benchmarks: "pd.DataFrame") -> None:
    for row in benchmarks.itertuples():
        click.echo(f"{row.name:<18} {row.paper:<4}{row.credit}. {row.terms}")
        click.echo(f"{'':<23}Fake: {row.fake}. Source: {row.source}.")


def _print_cache(contents: "pd.DataFrame") -> None:
    rows = [
        [
            entry["title"],
            f"{entry['values']:,}",
            f"{entry['bytes'] / 1e6:,.1f}",
            f"{entry['days_unused']:.0f}",
        ]
        for entry in contents.to_dict("records")
    ]
    _print_table("", ["Title", "Values", "MB", "Days unused"], rows)
    if contents.attrs["pruned"]:
        click.echo(f"Deleted {contents.attrs['pruned']:,} values.")
    click.echo(
        f"{contents['values'].sum():,.0f} values in {contents.attrs['path']}."
        " To prune: unshortcut cache --prune DAYS [--matching TEXT]"
    )


_PRINTERS: dict[str, Any] = {
    "inspect": _print_dataset,
    "ratings": _print_ratings,
    "datasets": _print_benchmarks,
    "cache": _print_cache,
}
