"""The entry point. Each command calls the Python function of the same name."""

import errno
import io
import json
import logging
import os
import sys
from typing import Any

import click

import unshortcut
from unshortcut.cli import terminal
from unshortcut.cli.options import build_parameters, collect_keywords
from unshortcut.core.commands import COMMANDS, Command
from unshortcut.core.errors import UnshortcutError
from unshortcut.core.log import OUTPUT_LOGGER

#: Any file system call can raise these. They indicate invalid input, not a failed run.
INVALID_PATH_ERRORS = (errno.ENAMETOOLONG, errno.EACCES)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="unshortcut")
def commands() -> None:
    """Find the shortcuts in misinformation data, test a detector against restyling, and train one that holds.

    DATA is files, a directory, a benchmark's name, or one source per class: fake=Fake.csv real=True.csv.
    """


def _build_command(name: str, command: Command) -> click.Command:
    def run_command(verbose: bool, as_json: bool = False, **values: Any) -> None:
        keywords = collect_keywords(command, values)
        _configure_logging(verbose)
        result = getattr(unshortcut, name)(**keywords)
        if as_json:
            click.echo(json.dumps(result.summary, indent=1))
        else:
            terminal.print_result(name, result, keywords.get("out"))
        if getattr(result, "failures", None):
            sys.exit(1)

    parameters = build_parameters(command)
    if name == "inspect":
        parameters.append(click.Option(["--json", "as_json"], is_flag=True, help="Print the counts as JSON."))
    parameters.append(click.Option(["--verbose"], is_flag=True, help="Log each step on standard error."))
    return click.Command(name, callback=run_command, params=parameters, help=command.summary)


for _name, _command in COMMANDS.items():
    commands.add_command(_build_command(_name, _command))


def _configure_logging(verbose: bool) -> None:
    levels = {
        logging.getLogger("unshortcut"): logging.DEBUG if verbose else logging.WARNING,
        OUTPUT_LOGGER: logging.INFO,
    }
    for logger, level in levels.items():
        logger.setLevel(level)
        logger.propagate = False
        logger.handlers = [terminal.EchoHandler(use_stderr=logger is not OUTPUT_LOGGER)]


def _exit_with_error(message: object, exit_code: int) -> None:
    click.echo(f"Error: {terminal.remove_control_characters(message)}", err=True)
    sys.exit(exit_code)


def main() -> None:
    """Run the command line, and map each kind of error to its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy console cannot encode every character
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except UnshortcutError as error:
        _exit_with_error(error, error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        click.echo("Stopped. Run the same command to resume.", err=True)
        os._exit(130)  # threads that wait on a server would otherwise keep the process alive
    except Exception as error:
        if os.environ.get("UNSHORTCUT_DEBUG"):
            raise
        if isinstance(error, OSError) and error.errno in INVALID_PATH_ERRORS and error.filename:
            _exit_with_error(f"{error}. Choose another path.", 2)
        # Python's default status, 1, would be mistaken for a failed gate.
        _exit_with_error(f"{type(error).__name__}: {error}\nSet UNSHORTCUT_DEBUG=1 for the traceback.", 3)
