"""Builds views: versions of a training text that keep its claim and change its style."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from unshortcut.core.config import ExperimentConfig
from unshortcut.core.hashing import hash_texts
from unshortcut.core.resources import load_resource
from unshortcut.core.sampling import sample_balanced_indices
from unshortcut.core.text import remove_links, truncate_text
from unshortcut.core.types import Ints
from unshortcut.mitigations.content_words import compute_content_scores, keep_content_words
from unshortcut.mitigations.training_set import View
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.perturbations.rewriting.rewriter import Rewriter

DEFAULT_REWRITTEN_ROWS = 200
DEFAULT_PREFIX_WORDS = 60
#: What `--lead all` stands for.
MAX_PREFIX_WORDS = 10_000


def sample_rows(texts: Sequence[str], labels: Ints, row_count: int) -> list[int]:
    """Return `row_count` indices of `texts`, balanced by `labels`. Overlapping sets choose the same texts."""
    rows: list[int] = sample_balanced_indices(labels, hash_texts(texts, "views"), row_count).tolist()
    return rows


def get_prefix_words(config: ExperimentConfig) -> int:
    """Return how many words of a text the LLM rewrites under `config`."""
    return MAX_PREFIX_WORDS if config.lead == "all" else config.lead or DEFAULT_PREFIX_WORDS


@dataclass(frozen=True)
class RewritePlan:
    """Rewrites the first `prefix_words` of `row_count` rows (None is all) in one of the `style_sets` each."""

    style_sets: Sequence[Sequence[str]]
    row_count: int | None
    prefix_words: int

    @classmethod
    def from_config(cls, config: ExperimentConfig, rewriter: Rewriter) -> "RewritePlan":
        """Return the plan for `--sample` and `--lead` in `config`, in the view styles of `rewriter`."""
        row_count = None if config.sample == "all" else config.sample or DEFAULT_REWRITTEN_ROWS
        return cls(rewriter.styles.views, row_count, get_prefix_words(config))

    def scale_rows(self, fraction: float) -> "RewritePlan":
        """Return the plan for a training set with `fraction` of the rows, which reuses the same rewrites."""
        return replace(self, row_count=self.row_count and max(1, round(self.row_count * fraction)))

    def list_requests(self, texts: Sequence[str], labels: Ints) -> dict[str, list[tuple[int, str]]]:
        """Return, by style, the index and the prefix of each of `texts` to rewrite, balanced by `labels`."""
        rows = sample_rows(texts, labels, self.row_count or len(texts))
        requests = defaultdict(list)
        for row, text_hash in zip(rows, hash_texts([texts[row] for row in rows], "views"), strict=True):
            for style in self.style_sets[text_hash % len(self.style_sets)]:
                requests[style].append((row, truncate_text(texts[row], self.prefix_words)))
        return requests

    def build_views(self, texts: Sequence[str], labels: Ints, rewriter: Rewriter) -> list[View]:
        """Return the rewrites of `texts`, sampled by `labels`, that pass the checks of `rewriter`."""
        views = []
        for style, requests in self.list_requests(texts, labels).items():
            rewrites = rewriter.rewrite_in_chunks([prefix for _, prefix in requests], style)
            views += [
                View("rewrite", style, row, prefix, rewrite.text)
                for (row, prefix), rewrite in zip(requests, rewrites, strict=True)
                if rewrite.kept
            ]
        return views


def build_precomputed_views(texts: Sequence[str], rewrites: Mapping[str, Mapping[str, str]]) -> list[View]:
    """Return the views of `texts` in `rewrites`, which maps a text to its rewrite in each style."""
    return [
        View("rewrite", style, row, text, rewrite)
        for row, text in enumerate(texts)
        for style, rewrite in rewrites.get(text, {}).items()
    ]


def build_content_word_views(texts: Sequence[str], checkpoint: Checkpoint) -> list[View]:
    """Return each of `texts` reduced to its content words, by the embeddings of `checkpoint`."""
    # The random letters of a link would pass for names.
    reduced_texts = keep_content_words(
        list(map(remove_links, texts)), checkpoint, compute_content_scores(checkpoint)
    )
    return [
        View("content words", "content words", row, text, reduced)
        for row, (text, reduced) in enumerate(zip(texts, reduced_texts, strict=True))
    ]


def build_style_bank_views() -> list[View]:
    """Return the bundled statements in each of their styles."""
    return [
        View("style bank", style, None, statement["plain"], text)
        for statement in load_resource("style_bank")["statements"]
        for style, text in statement.items()
        if style != "plain"
    ]
