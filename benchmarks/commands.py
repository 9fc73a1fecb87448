"""Each command's CPU time and memory: python benchmarks/commands.py [--python] [--scale N] [JOB...]

Every run has an empty cache. By default each command runs in its own process at its usual size.
With --python, one process runs them all in turn, and its peak memory so far is reported.
"""

import argparse
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

import unshortcut
from common import (
    COMMAND,
    DATA_DIRECTORY,
    ResourceUsage,
    get_peak_gigabytes,
    measure_cpu_seconds,
    measure_process,
    print_row,
)

SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DATASETS = {
    "tweets": DATA_DIRECTORY / "constraint/english_test_with_labels.csv",
    "articles": DATA_DIRECTORY / "isot_subset",
}
ROWS_FILE = "rows.csv"


@dataclass(frozen=True)
class Job:
    """A `command` with its `output` and `inputs` file names, its `options` and its usual `row_count`."""

    command: str
    output: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    inputs: tuple[str, ...] = (ROWS_FILE,)
    row_count: int = 30


#: `report`, `compare` and `predict` read the outputs of earlier jobs.
JOBS = {
    "inspect": Job("inspect"),
    "audit": Job("audit", "run", {"llm": "none"}),
    "report": Job("report", inputs=("run",)),
    **{
        name: Job("audit", name, {"llm": "none", "shortcuts": "none", "detectors": name})
        for name in ("cmtr", "disc", "catch")
    },
    "clean": Job("clean", "cleaned.csv"),
    "stress": Job("stress", "stress", {"detector": SENTIMENT_MODEL, "detector_fake": "NEGATIVE"}),
    "compare": Job("compare", inputs=("stress", "stress")),
    "harden": Job("harden", "model", {"llm": "none"}),
    "predict": Job("predict", "scored.csv", inputs=("model", ROWS_FILE)),
    "augment": Job("augment", "augmented.csv", {"llm": "none"}),
    "rewrite": Job("rewrite", "rewritten.csv", {"style": "neutral"}, row_count=2),
}


def measure_job(
    job: Job, frame: pd.DataFrame, scale: int, directory: Path, uses_shell: bool
) -> ResourceUsage:
    """Run `job` in `directory` on `scale` times its rows of `frame`, in a new process if `uses_shell`."""
    frame.groupby("label").head(job.row_count * scale // 2).to_csv(directory / ROWS_FILE, index=False)
    inputs = [str(directory / name) for name in job.inputs]
    with tempfile.TemporaryDirectory() as cache:
        options = job.options | {"out": str(directory / job.output), "cache": cache} if job.output else {}
        if uses_shell:
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            return measure_process([*COMMAND, job.command, *inputs, *flags])
        cpu_seconds = measure_cpu_seconds(partial(getattr(unshortcut, job.command), *inputs, **options))
    return ResourceUsage(cpu_seconds, get_peak_gigabytes())


def benchmark_dataset(name: str, job_names: list[str], scale: int, uses_shell: bool) -> None:
    """Print the usage of each of `job_names` on the dataset `name`; see `measure_job` for the rest."""
    frame = unshortcut.inspect(DATASETS[name]).to_frame()[["text", "label"]].sample(frac=1, random_state=0)
    with tempfile.TemporaryDirectory() as directory:
        for job_name in job_names:
            job = JOBS[job_name]
            usage = measure_job(job, frame, scale, Path(directory), uses_shell)
            print_row(job_name, f"{job.row_count * scale} {name}", "shell" if uses_shell else "Python", usage)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", choices=DATASETS, default="tweets")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the row counts")
    parser.add_argument("--python", action="store_true")
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    arguments = parser.parse_args()
    benchmark_dataset(arguments.texts, arguments.jobs, arguments.scale, uses_shell=not arguments.python)
