"""The findings of `study`."""

from unshortcut.core.schema.base import Findings
from unshortcut.core.schema.study import StudySummary
from unshortcut.reporting.findings.cues import build_cue_findings

NEXT_STEPS = (
    "Each table is in this directory as CSV and as a LaTeX fragment, and each figure as PDF and SVG.",
    "`pdflatex article.tex` typesets them all in two columns, with the methods paragraph in `methods.tex`.",
)


def build_findings(summary: StudySummary) -> Findings:
    """Return the cue finding of each dataset of `summary`."""
    flagged_count = sum(bool(audit.flagged_cues) for audit in summary.datasets.values())
    return Findings(
        headline=f"Shortcuts were found in {flagged_count} of {len(summary.datasets)} datasets",
        findings=[
            build_cue_findings(audit)[0].model_copy(update={"title": name})
            for name, audit in summary.datasets.items()
        ],
        next_steps=list(NEXT_STEPS),
    )
