"""What every registered report format must do."""

import re

import pytest

import unshortcut
from support import LIGHT, add_style_columns, create_planted_posts
from unshortcut import InputError
from unshortcut.reporting.formats.base import REPORT_FORMATS
from unshortcut.reporting.pages import render_files, render_report

CONTROL_CHARACTERS = "\x1b[31m\x07\x9b\u202e"

for_each_format = pytest.mark.parametrize("format_name", REPORT_FORMATS.list_names())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    frame = create_planted_posts()[:120]
    frame = frame.assign(text=CONTROL_CHARACTERS + frame.text)
    frame[f"source{CONTROL_CHARACTERS}"] = (
        frame.text.str.len().mod(2).astype(str) + frame.label + CONTROL_CHARACTERS
    )
    output_directory = tmp_path_factory.mktemp("formats") / "run"
    return unshortcut.audit(add_style_columns(frame), output_directory, ready="tone=formal,informal", **LIGHT)


@for_each_format
def test_format_shows_the_findings_without_control_characters(run, format_name):
    page = render_report(run.typed_summary, format_name)
    assert "source" in page
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", page)


@for_each_format
def test_stored_run_renders_to_the_same_bytes(run, format_name):
    unshortcut.report(run.folder, format_name)
    files = render_files(run.typed_summary, format_name)
    assert next(iter(files)) == REPORT_FORMATS.get(format_name).file_name
    assert {name: (run.folder / name).read_bytes() for name in files} == files


def test_unknown_format_is_rejected_with_the_choices(run):
    with pytest.raises(InputError, match="junit"):
        unshortcut.report(run.folder, "docx")
