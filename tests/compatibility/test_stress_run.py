import shutil
from pathlib import Path

import pytest

import unshortcut

RUN_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format-1" / "stress-run"


@pytest.mark.parametrize(("format_name", "file_name"), [("html", "report.html"), ("md", "report.md")])
def test_a_stress_run_of_version_0_4_is_rendered(tmp_path, format_name, file_name):
    run_directory = shutil.copytree(RUN_DIRECTORY, tmp_path / "run")
    unshortcut.report(run_directory, format=format_name)
    report = (run_directory / file_name).read_text(encoding="utf-8")
    assert "The detector is fragile" in report
    assert "from 100% to 50%" in report
    assert "swapped, fake rows loud" in report
