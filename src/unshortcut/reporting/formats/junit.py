"""JUnit XML, with one test case for each check of a run."""

from collections import Counter
from xml.etree import ElementTree

from unshortcut.core.schema.base import Check, Summary
from unshortcut.reporting.formats.base import REPORT_FORMATS, Report, ReportFormat, to_single_line


def _get_checks(summary: Summary) -> list[Check]:
    """Return the checks of `summary`. In a run without any, each finding is a check that fails if "bad"."""
    return summary.checks or [
        Check(
            name=finding.title,
            status="failed" if finding.level == "bad" or summary.verdict == "inconclusive" else "passed",
            message=finding.detail,
        )
        for finding in summary.findings
    ]


def render_junit(report: Report) -> str:
    """Return the checks of `report` as XML. An inconclusive check is an error, since it did not pass."""
    summary = report.summary
    checks = _get_checks(summary)
    status_counts = Counter(check.status for check in checks)
    totals = {
        "tests": str(len(checks) + len(summary.skipped)),
        "failures": str(status_counts["failed"]),
        "errors": str(status_counts["inconclusive"]),
        "skipped": str(len(summary.skipped)),
    }
    root = ElementTree.Element("testsuites", totals)
    suite_name = to_single_line(f"unshortcut {summary.command}: {summary.name}")
    suite = ElementTree.SubElement(root, "testsuite", totals, name=suite_name)

    def add_case(name: str) -> ElementTree.Element:
        return ElementTree.SubElement(
            suite, "testcase", classname=f"unshortcut.{summary.command}", name=to_single_line(name)
        )

    for check in checks:
        message = to_single_line(check.message)
        if check.status == "passed":
            result = ElementTree.SubElement(add_case(check.name), "system-out")
        else:
            tag = "failure" if check.status == "failed" else "error"
            result = ElementTree.SubElement(add_case(check.name), tag, type=check.status, message=message)
        result.text = message
    for name, reason in summary.skipped.items():
        ElementTree.SubElement(add_case(name), "skipped", message=to_single_line(reason))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


REPORT_FORMATS.register("junit")(ReportFormat("junit.xml", render_junit))
