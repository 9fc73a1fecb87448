"""Counts the statuses of rewrites, for the commands that write them to a file."""

from collections import Counter
from dataclasses import dataclass, field

from unshortcut.core.errors import ModelError
from unshortcut.perturbations.rewriting.rewriter import Rewrite


@dataclass
class RewriteTally:
    """The number of rows with each rewrite status."""

    status_counts: Counter[str] = field(default_factory=Counter)

    def add_rewrites(self, rewrites: list[Rewrite]) -> None:
        """Count the status of each of `rewrites`."""
        self.status_counts.update(rewrite.status for rewrite in rewrites)

    def format_counts(self) -> str:
        """Return the counts as a phrase, such as "9 kept, 1 refused"."""
        return ", ".join(f"{count:,} {status}" for status, count in self.status_counts.most_common())

    def require_success(self) -> None:
        """Raise a ModelError if every rewrite failed. A text that needed no change is no failure."""
        if self.status_counts and self.status_counts.keys().isdisjoint({"kept", "unchanged"}):
            raise ModelError(
                f"Every rewrite failed ({self.format_counts()}), so nothing was written.\n"
                "Check the model and the server's settings, or choose another --llm."
            )
