import re

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped

from helpers.audits import MARKUP
from unshortcut.core.schema.base import Check, Finding, Summary
from unshortcut.reporting.blocks import Section, Table
from unshortcut.reporting.formats.base import REPORT_FORMATS, Report
from unshortcut.reporting.formats.latex import MAX_FLOAT_ROWS, escape_latex, render_fragments


def build_report(sections=(), **fields):
    data = {"rows": 2, "fake": 1, "real": 1, "dropped": {}, "duplicates": 0}
    return Report(
        Summary(format=1, command="stress", name="posts.csv", data=data, **fields), "2 rows.", sections
    )


def render(format_name, **fields):
    return REPORT_FORMATS.get(format_name).render(build_report(**fields))


def test_junit_has_a_case_per_check_and_does_not_pass_an_inconclusive_one():
    checks = [
        Check(name=status, status=status, message=MARKUP) for status in ("passed", "failed", "inconclusive")
    ]
    (suite,) = JUnitXml.fromstring(render("junit", checks=checks, skipped={"tone": "no LLM"}).encode())
    results = {case.name: [type(result) for result in case.result] for case in suite}
    assert results == {"passed": [], "failed": [Failure], "inconclusive": [Error], "tone": [Skipped]}
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (4, 1, 1, 1)
    assert list(suite)[1].result[0].message == MARKUP


@pytest.mark.parametrize(("verdict", "failure_count"), [("fragile", 1), ("inconclusive", 2)])
def test_junit_uses_findings_where_a_run_has_no_checks(verdict, failure_count):
    findings = [Finding(level=level, title=level, detail="") for level in ("warning", "bad")]
    (suite,) = JUnitXml.fromstring(render("junit", findings=findings, verdict=verdict).encode())
    assert (suite.tests, suite.failures) == (2, failure_count)


def test_summary_has_at_most_25_lines_and_lists_failures_first():
    findings = [Finding(level="bad", title="title", detail="first line\nsecond line")] * 30
    checks = [Check(name="edit", status="passed", message="")] * 40
    checks.append(Check(name="last edit", status="failed", message=""))
    lines = render("summary", findings=findings, checks=checks).splitlines()
    assert len(lines) <= 25
    assert "Checks: 1 failed, 0 inconclusive, 40 passed." in lines
    assert lines[lines.index("|---|---|---|") + 1].startswith("| last edit | failed")


def test_summary_creates_no_mention_or_link():
    assert not re.search(
        r"@\w|#\d|://|www\.", render("summary", headline="@user #12 https://a.example www.b.example")
    )


def test_markdown_escapes_markup():
    page = render("md", sections=[Section(MARKUP, MARKUP, [Table(MARKUP, [MARKUP], [[MARKUP]])])])
    assert "script" in page
    assert not re.search(r"(?<!\\)[<$]", page)


def test_latex_escapes_characters_that_normalise_to_markup():
    assert escape_latex("é ＼input{中} 5％") == r"e \textbackslash{}input\{?\} 5\%"


def test_long_table_continues_in_further_floats_under_one_label():
    table = Table(
        "Title",
        ["Name", "Count"],
        [[f"row{row}", row] for row in range(MAX_FLOAT_ROWS + 1)],
        file_stem="table_01",
    )
    fragment = render_fragments(build_report([Section("", "", [table])]))["table_01.tex"]
    assert fragment.count(r"\begin{table}") == 2
    assert fragment.count(r"\label") == 1
    assert fragment.count("\nrow") == MAX_FLOAT_ROWS + 1
    assert "{@{}lr@{}}" in fragment
