"""Derives click parameters from `Config` and the command table."""

from pathlib import Path
from typing import Any

import click

from unshortcut.core.commands import Command
from unshortcut.core.config import get_flag


def _get_single_value(_context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    """click would silently keep the last value."""
    if len(values) > 1:
        hint = " Separate the names with commas." if parameter.metavar == "LIST" else ""
        raise click.UsageError(f"{parameter.opts[0]} takes one value, but was given {len(values)}.{hint}")
    return values[0] if values else None


def _build_option(name: str, description: str) -> click.Option:
    flag = get_flag(name)
    if flag.negation:
        negated_name, negated_description = flag.negation
        return click.Option(
            [f"--{negated_name}", name], flag_value=False, default=None, help=negated_description
        )
    declarations = [f"--{name.replace('_', '-')}", name]
    if flag.metavar is None:
        return click.Option(declarations, is_flag=True, default=None, help=description)
    settings: dict[str, Any] = {"metavar": flag.metavar, "multiple": True}
    if flag.is_repeatable:
        return click.Option(declarations, help=f"{description} Repeatable.", **settings)
    if flag.metavar.startswith("["):
        settings |= {"is_flag": False, "flag_value": ""}
    return click.Option(declarations, help=description, callback=_get_single_value, **settings)


def build_parameters(command: Command) -> list[click.Parameter]:
    """Return the arguments, `--out` and the flags of `command`."""
    # Required arguments are checked in `collect_keywords`, since `--fail-on-cue` may have consumed DATA.
    parameters: list[click.Parameter] = [
        click.Argument(
            [argument.name], metavar=argument.metavar, nargs=-1 if argument.is_variadic else 1, required=False
        )
        for argument in command.arguments
    ]
    if output := command.output:
        default = f" Default: {output.default}." if output.default else ""
        parameters.append(
            click.Option(
                ["--out"],
                metavar=output.metavar,
                help=output.description + default,
                multiple=True,
                callback=_get_single_value,
            )
        )
    descriptions = command.describe_parameters()
    return parameters + [_build_option(name, descriptions[name]) for name in command.options.split()]


def collect_keywords(command: Command, values: dict[str, Any]) -> dict[str, Any]:
    """Return the `values` that were given, as the keyword arguments of the Python function."""
    keywords = {name: value for name, value in values.items() if value is not None and value != ()}
    if "fail_on_cue" in keywords:
        _resolve_accepted_cues(keywords)
    for argument in command.arguments:
        if argument.name not in keywords:
            raise click.UsageError(f"Missing argument '{argument.metavar}'.")
    if "style" in values and "attacks" not in values and "style" not in keywords:
        raise click.UsageError("Missing option '--style'.")
    output = command.output
    if output and "out" not in keywords:
        only_exports = "export" in keywords and "detector" not in keywords
        if output.default:
            keywords["out"] = output.default
        elif output.is_required and not keywords.get("dry_run") and not only_exports:
            raise click.UsageError("Missing option '--out'.")
    return keywords


def _resolve_accepted_cues(keywords: dict[str, Any]) -> None:
    """The value of `--fail-on-cue` is optional, so the word after it may be DATA instead."""
    value = keywords["fail_on_cue"]
    is_data = value and ("data" not in keywords or Path(value.rpartition("=")[2]).exists())
    if is_data:
        keywords["data"] = (value, *keywords.get("data", ()))
    keywords["fail_on_cue"] = True if is_data or value in ("", "none") else value
