"""The `compare` command."""

from pathlib import Path

from unshortcut.api.options import Location, define_command, parse_config
from unshortcut.api.output_paths import prepare_output_directory
from unshortcut.api.result import Result, finish_run
from unshortcut.core.run import SUMMARY_FILE
from unshortcut.experiments.compare import compare_runs, read_stress_run

MAX_LISTED_FAILURES = 5


@define_command
def compare(
    baseline: Location,
    candidate: Location,
    out: Location | None = None,
    *,
    fail_drop: float | None = None,
    force: bool = False,
) -> Result:
    """Compare two stress runs on the texts that both scored, with paired intervals."""
    config = parse_config(locals())
    inputs = [Path(baseline, SUMMARY_FILE), Path(candidate, SUMMARY_FILE)]
    output_directory = prepare_output_directory(out, "run", inputs, config)
    run = compare_runs(read_stress_run(Path(baseline)), read_stress_run(Path(candidate)), config.fail_drop)
    failures = [check.message for check in run.summary.checks if check.status != "passed"]
    if len(failures) > MAX_LISTED_FAILURES:
        failures[MAX_LISTED_FAILURES:] = [f"{len(failures) - MAX_LISTED_FAILURES} more checks did not pass."]
    return finish_run(run, output_directory, [] if config.fail_drop is None else failures)
