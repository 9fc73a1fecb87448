"""The contract of a report format, its registry, and the template engine that the text formats share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from unshortcut.core.registry import Registry
from unshortcut.core.schema.base import Summary
from unshortcut.reporting.blocks import Section

#: Control characters other than tab and newline, bidirectional overrides, and code points that XML forbids.
_UNSAFE_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


@dataclass(frozen=True)
class Report:
    """The content that a format renders. `scope` states the row counts and sample sizes."""

    summary: Summary
    scope: str
    sections: Sequence[Section]


def _render_no_attachments(report: Report) -> dict[str, str | bytes]:
    return {}


@dataclass(frozen=True)
class ReportFormat:
    """A report format. It must escape every text of a `Report`, since any of them may come from the data."""

    file_name: str
    render: Callable[[Report], str]
    #: Returns the content of any further files, by file name.
    render_attachments: Callable[[Report], dict[str, str | bytes]] = _render_no_attachments


REPORT_FORMATS: Registry[ReportFormat] = Registry("report_formats", "unshortcut.reporting.formats")


def replace_control_characters(text: str) -> str:
    """Return `text` with U+FFFD for each character that could control a terminal or reorder a line."""
    return _UNSAFE_CHARACTER.sub("\ufffd", text.replace("\r\n", "\n"))


def to_single_line(value: object) -> str:
    """Return `value` as one line of text without control characters."""
    return replace_control_characters(" ".join(str(value).split()))


def create_environment(**options: Any) -> Environment:
    """Return a Jinja environment for the bundled templates, with further Environment `options`."""
    return Environment(
        loader=PackageLoader("unshortcut.reporting"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
