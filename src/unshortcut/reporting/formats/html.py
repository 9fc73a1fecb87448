"""One self-contained HTML page, with no script and no network access."""

import re

from markupsafe import Markup, escape

from unshortcut.reporting.blocks import format_percent
from unshortcut.reporting.formats.base import (
    REPORT_FORMATS,
    Report,
    ReportFormat,
    create_environment,
    replace_control_characters,
)
from unshortcut.reporting.word_diff import compute_word_diff


def _format_code_spans(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def render_html(report: Report) -> str:
    """Return `report` as an HTML page."""
    environment = create_environment(autoescape=True)
    environment.filters |= {"percent": format_percent, "format_code_spans": _format_code_spans}
    environment.globals["compute_word_diff"] = compute_word_diff
    return replace_control_characters(environment.get_template("report.html").render(vars(report)))


REPORT_FORMATS.register("html")(ReportFormat("report.html", render_html))
