"""Writes docs/reference.md from the command table and the docstrings. A test checks that it is current."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import unshortcut
from unshortcut.core.commands import COMMANDS, Command
from unshortcut.core.config import Config, get_flag

REFERENCE_PATH = Path(__file__).parent.parent / "docs" / "reference.md"
INTRODUCTION = """# Reference

`scripts/write_reference.py` generates this page from the code.

Each command is a Python function of the same name. `--llm-url` is the keyword `llm_url`, a list is a
comma-separated string or a sequence, and `out` may be omitted to write nothing. Every command also takes
`--verbose`; in Python, configure the `unshortcut` logger. A command that writes a run directory returns a
`Result`, and `dry_run` returns a `Plan`.
"""


def escape_cell(text: str) -> str:
    """Escape `text` for a Markdown table."""
    return text.replace("|", r"\|")


def describe_command(name: str, command: Command) -> Iterator[str]:
    """Yield the lines about `command`, which is called `name`."""
    function = getattr(unshortcut, name)
    usage = [argument.metavar for argument in command.arguments]
    if command.output:
        usage.append(f"--out {command.output.metavar}")
    yield f"### {name}\n\n`{' '.join(['unshortcut', name, *usage])}`\n"
    yield (inspect.getdoc(function) or "").partition("\n\nArgs:")[0] + "\n"
    if command.options:
        yield "Options: " + ", ".join(f"`{option}`" for option in command.options.split()) + ".\n"
    if command.descriptions:
        yield "".join(f"- `{option}`: {text}\n" for option, text in command.descriptions.items())


def describe_options() -> Iterator[str]:
    """Yield the table of every option."""
    yield "| Keyword | Flag | Meaning |\n|---|---|---|"
    for name, field in Config.model_fields.items():
        flag = get_flag(name)
        usage = f"`--{name.replace('_', '-')} {flag.metavar or ''}".rstrip() + "`"
        if flag.negation:
            usage = f"`--{flag.negation[0]}` disables it"
        meaning = f"{field.description} Repeatable." if flag.is_repeatable else str(field.description)
        yield f"| `{name}` | {escape_cell(usage)} | {escape_cell(meaning)} |"


def describe_object(name: str) -> Iterator[str]:
    """Yield the docstrings of the public class or function `name`, and of its own public members."""
    value = getattr(unshortcut, name)
    yield f"### {name}\n\n```text\n{inspect.getdoc(value)}\n```\n"
    members = [
        f"- `{member_name}`: {' '.join(docstring.split())}\n"
        for member_name, member in vars(value).items()
        if not member_name.startswith("_")
        and (
            inspect.isfunction(member)
            or inspect.isdatadescriptor(member)
            or inspect.ismethoddescriptor(member)
        )
        and not member_name.startswith("set_")  # scikit-learn generates these
        and (docstring := inspect.getdoc(member))
    ]
    if members:
        yield "".join(members)


def build_reference() -> str:
    """Return the text of the reference page."""
    lines = [INTRODUCTION, "## Commands\n"]
    for name, command in COMMANDS.items():
        lines += describe_command(name, command)
    lines += ["## Options\n", *describe_options(), "\n## Classes and other functions\n"]
    for name in unshortcut.__all__:
        if name not in COMMANDS:
            lines += describe_object(name)
    return "\n".join(lines)


if __name__ == "__main__":
    REFERENCE_PATH.write_text(build_reference(), encoding="utf-8")
