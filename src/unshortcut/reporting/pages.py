"""Builds a summary's report from its command's modules in `findings` and `sections`, and renders it."""

from importlib import import_module

from unshortcut.core.schema.base import Findings, Summary
from unshortcut.reporting.blocks import Section, Table
from unshortcut.reporting.formats.base import REPORT_FORMATS, Report
from unshortcut.reporting.sections.common import describe_scope


def build_findings(summary: Summary) -> Findings:
    """Return the headline, findings and next steps of `summary`."""
    module = import_module(f"unshortcut.reporting.findings.{summary.command}")
    findings: Findings = module.build_findings(summary)
    return findings


def build_sections(summary: Summary) -> list[Section]:
    """Return the non-empty sections of the report of `summary`."""
    module = import_module(f"unshortcut.reporting.sections.{summary.command}")
    return [section for section in module.build_sections(summary) if section.blocks]


def build_key_tables(summary: Summary) -> list[Table]:
    """Return the tables of `summary` that the terminal shows."""
    module = import_module(f"unshortcut.reporting.sections.{summary.command}")
    return list(module.build_key_tables(summary))


def get_exported_tables(summary: Summary) -> dict[str, Table]:
    """Return the tables of `summary` that are saved as CSV files, by file stem."""
    tables = [table for section in build_sections(summary) for table in section.tables]
    return {table.file_stem: table.split_intervals() for table in tables if table.file_stem}


def _build_report(summary: Summary) -> Report:
    return Report(summary, describe_scope(summary), build_sections(summary))


def render_report(summary: Summary, format_name: str = "html") -> str:
    """Return the main file of the report of `summary` in the format `format_name`."""
    return REPORT_FORMATS.get(format_name).render(_build_report(summary))


def render_files(summary: Summary, format_name: str) -> dict[str, bytes]:
    """Return every file of the report of `summary` in `format_name` by name, the main file first."""
    report_format = REPORT_FORMATS.get(format_name)
    report = _build_report(summary)
    files = {report_format.file_name: report_format.render(report)} | report_format.render_attachments(report)
    return {
        name: content.encode() if isinstance(content, str) else content for name, content in files.items()
    }
