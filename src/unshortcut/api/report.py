"""The `report` command."""

from pathlib import Path

from unshortcut.api.options import Location, define_command
from unshortcut.api.result import Result
from unshortcut.core.files import add_file
from unshortcut.core.log import log_result
from unshortcut.core.run import read_summary
from unshortcut.reporting.pages import render_files


@define_command
def report(folder: Location, format: str = "html", force: bool = False) -> Result:
    """Render a finished run again, into its directory."""
    run_directory = Path(folder)
    summary = read_summary(run_directory)
    for name, content in render_files(summary, format).items():
        log_result(f"Wrote {add_file(run_directory, name, content, force)}")
    return Result(summary, run_directory)
