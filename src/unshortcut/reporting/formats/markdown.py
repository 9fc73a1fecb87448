"""Markdown: the whole report, and a short summary for a pull request."""

import re

from unshortcut.core.schema.base import Check
from unshortcut.reporting.formats.base import (
    REPORT_FORMATS,
    Report,
    ReportFormat,
    create_environment,
    to_single_line,
)

MAX_SUMMARY_LINES = 25
MAX_SUMMARY_FINDINGS = 6

_SPECIAL_CHARACTER = re.compile(r"([\\`*_\[\]<>|&#$~])")
#: Code hosts turn these into links and notifications even when they are escaped. A word joiner prevents it.
_AUTOLINK_PREFIX = re.compile(r"(@(?=\w)|#(?=\d)|:(?=//)|\bwww(?=\.))")
_STATUS_ORDER = ("failed", "inconclusive", "passed")


def escape_markdown(value: object) -> str:
    """Return `value` as one line of literal Markdown text."""
    return _SPECIAL_CHARACTER.sub(r"\\\1", to_single_line(value))


def render_markdown(report: Report) -> str:
    """Return the findings and every table of `report`."""
    return create_environment(finalize=escape_markdown).get_template("report.md").render(vars(report))


def render_summary(report: Report) -> str:
    """Return the headline, findings and checks of `report` in at most MAX_SUMMARY_LINES lines."""
    summary = report.summary
    lines = [
        f"### {escape_markdown(summary.headline)}",
        "",
        escape_markdown(f"unshortcut {summary.command} of {summary.name}. {report.scope}"),
        "",
    ]
    for finding in summary.findings[:MAX_SUMMARY_FINDINGS]:
        lines.append(f"- **{escape_markdown(finding.title)}.** {escape_markdown(finding.detail)}")
    if len(summary.findings) > MAX_SUMMARY_FINDINGS:
        lines.append(f"- {len(summary.findings) - MAX_SUMMARY_FINDINGS} more in the full report.")
    if summary.checks:
        lines += _format_checks(summary.checks, MAX_SUMMARY_LINES - len(lines))
    return _AUTOLINK_PREFIX.sub("\\1\u2060", "\n".join(lines)) + "\n"


def _format_checks(checks: list[Check], max_lines: int) -> list[str]:
    statuses: list[str] = [check.status for check in checks]
    counts = ", ".join(f"{statuses.count(status)} {status}" for status in _STATUS_ORDER)
    lines = ["", f"Checks: {counts}.", "", "| Check | Result | Detail |", "|---|---|---|"]
    for check in sorted(checks, key=lambda check: _STATUS_ORDER.index(check.status)):
        lines.append(f"| {escape_markdown(check.name)} | {check.status} | {escape_markdown(check.message)} |")
    return lines[:max_lines]


REPORT_FORMATS.register("md")(ReportFormat("report.md", render_markdown))
REPORT_FORMATS.register("summary")(ReportFormat("summary.md", render_summary))
