"""Whole audits beside another release: python benchmarks/whole_audit.py [--baseline SRC] [AUDIT...]

SRC is the src directory of a checkout of that release. Each audit has an empty cache.
"""

import argparse
import os
import tempfile
from pathlib import Path

import unshortcut
from common import COMMAND, DATA_DIRECTORY, ResourceUsage, measure_process, print_row

TWEETS_FILE = DATA_DIRECTORY / "constraint/english_test_with_labels.csv"
#: The dataset, the row count and the flags of each audit.
AUDITS = {
    "no-llm": (TWEETS_FILE, 1000, ["--llm", "none"]),
    "tweets": (TWEETS_FILE, 1000, []),
    "articles": (DATA_DIRECTORY / "celebrity", 360, []),
}


def measure_audit(name: str, source_directory: str | None = None) -> ResourceUsage:
    """Run the audit `name`, with the package in `source_directory` if given, and return its usage."""
    source, row_count, flags = AUDITS[name]
    frame = unshortcut.inspect(source).to_frame()[["text", "label"]].sample(row_count, random_state=0)
    environment = os.environ | {"PYTHONPATH": source_directory} if source_directory else None
    with tempfile.TemporaryDirectory() as directory:
        rows_path = Path(directory, "rows.csv")
        frame.to_csv(rows_path, index=False)
        outputs = ["--out", Path(directory, "run"), "--cache", Path(directory, "cache")]
        return measure_process([*COMMAND, "audit", rows_path, "--quiet", *outputs, *flags], env=environment)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", metavar="SRC")
    parser.add_argument("audits", nargs="*", default=list(AUDITS))
    arguments = parser.parse_args()
    for audit_name in arguments.audits:
        print_row(audit_name, "this checkout", measure_audit(audit_name))
        if arguments.baseline:
            print_row(audit_name, "baseline", measure_audit(audit_name, arguments.baseline))
