"""Rewrites texts in a style with the distilled or the general LLM, and checks each rewrite."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from unshortcut.core.config import ExperimentConfig
from unshortcut.core.errors import InputError
from unshortcut.core.schema.base import RewriteCounts
from unshortcut.core.step import Runner, Step
from unshortcut.core.text import count_words, split_into_chunks
from unshortcut.data.language import is_english
from unshortcut.models.distilled.step import DISTILLED_NAME
from unshortcut.models.llm import Llm
from unshortcut.models.prompt import Completion
from unshortcut.perturbations.rewriting import distilled, faithfulness
from unshortcut.perturbations.rewriting.replies import RewriteStatus, get_completion_status, strip_boilerplate
from unshortcut.perturbations.rewriting.styles import Styles

WORDS_PER_CHUNK = 60
#: A text counts as restyled if chunks with this fraction of its words were kept.
MIN_RESTYLED_FRACTION = 0.5
#: Fewer words than this that do not look English stay unchanged, since they may be names or tags.
MIN_LANGUAGE_ERROR_WORDS = 200
SAME_LANGUAGE_INSTRUCTION = " Always write in the language of the text that you are given. Never translate."


@dataclass(frozen=True)
class Rewrite:
    """A rewritten `text` and its `status`. A failed rewrite holds its input, so every row has a text."""

    text: str
    status: RewriteStatus

    @property
    def kept(self) -> bool:
        """Whether the rewrite passed every check."""
        return self.status == "kept"


class RewriterSettings(BaseModel):
    """What a saved model stores to rewrite as it did in training. Formats 1 to 3 use the defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    #: The styles that the distilled rewriter writes. The general LLM writes the others.
    distilled_styles: tuple[str, ...] = ()
    strict_check: bool = False


@dataclass
class Rewriter:
    """Writes `styles` with the general `llm` or, where `settings` say so, the distilled rewriter."""

    llm: Llm
    styles: Styles
    runner: Runner
    settings: RewriterSettings = field(default_factory=RewriterSettings)
    #: False for a saved model, which must treat a text alike in every batch.
    detect_language_per_batch: bool = False
    _status_counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _generated_counts: Counter[str] = field(default_factory=Counter)

    def is_distilled(self, style: str) -> bool:
        """Whether the distilled rewriter writes `style`."""
        return style in self.settings.distilled_styles

    def get_model_name(self, style: str) -> str:
        """Return the name, for messages, of the model that writes `style`."""
        return DISTILLED_NAME if self.is_distilled(style) else self.llm.name

    def create_step(self, style: str) -> Step[str, Completion]:
        """Return the step of the first attempt at `style`. Its items come from `get_step_inputs`."""
        prompt = self.styles.prompts[style]
        if self.is_distilled(style):
            return distilled.create_distilled_steps(prompt)[0]
        return self.llm.create_step(prompt)

    def get_step_inputs(self, texts: Sequence[str], style: str, words: int = WORDS_PER_CHUNK) -> list[str]:
        """Return what `rewrite_in_chunks` sends to the model for `texts`, `style` and `words`."""
        chunks = [chunk.strip() for text in texts for chunk in self._split_text(text, style, words)]
        return list(map(distilled.normalize_input, chunks)) if self.is_distilled(style) else chunks

    def get_cache_config(self, styles: Sequence[str]) -> dict[str, Any]:
        """Return all that decides the rewrites in `styles`, without loading a model that they do not use."""
        steps = {style: self.create_step(style).get_cache_config() for style in styles}
        return {"steps": steps, "strict_check": self.settings.strict_check}

    def rewrite(self, texts: Sequence[str], style: str) -> list[Rewrite]:
        """Rewrite each of the short `texts` in `style`."""
        if self.is_distilled(style):
            return self.rewrite_in_chunks(texts, style)
        return self._rewrite_chunks(texts, style)

    def rewrite_in_chunks(
        self, texts: Sequence[str], style: str, words: int = WORDS_PER_CHUNK
    ) -> list[Rewrite]:
        """Rewrite `texts` in `style`, at most `words` words at a time. A failed chunk keeps its wording."""
        chunks_by_text = [self._split_text(text, style, words) for text in texts]
        all_chunks = [chunk.strip() for chunks in chunks_by_text for chunk in chunks]
        all_rewrites = iter(self._rewrite_chunks(all_chunks, style))
        return [
            _join_chunks(chunks, [next(all_rewrites) for _ in chunks]) if chunks else Rewrite(text, "empty")
            for text, chunks in zip(texts, chunks_by_text, strict=True)
        ]

    def rewrite_chain(self, texts: Sequence[str], styles: Sequence[str]) -> list[Rewrite]:
        """Rewrite `texts` in each of `styles` in turn. The first failure gives a text its status."""
        stages = []
        for style in styles:
            stages.append(self.rewrite_in_chunks(texts, style))
            texts = [rewrite.text for rewrite in stages[-1]]
        return [Rewrite(row[-1].text, _combine_statuses(row)) for row in zip(*stages, strict=True)]

    def get_status_counts(self) -> list[RewriteCounts]:
        """Return how many chunks of each style were requested, generated, kept and rejected so far."""
        return [
            RewriteCounts(
                style=style,
                requested=counts.total(),
                generated=self._generated_counts[style],
                cached=counts.total() - self._generated_counts[style],
                kept=counts["kept"],
                failed={status: count for status, count in counts.items() if status != "kept"},
            )
            for style, counts in self._status_counts.items()
        ]

    def _split_text(self, text: str, style: str, words: int) -> list[str]:
        if self.is_distilled(style):
            words = min(words, distilled.MAX_DISTILLED_WORDS)
        return list(split_into_chunks(text.strip(), words))

    def _rewrite_chunks(self, chunks: Sequence[str], style: str) -> list[Rewrite]:
        if self.is_distilled(style):
            drafts = self._generate_with_distilled(chunks, style)
        else:
            drafts = self._generate_with_llm(chunks, style)
        self._status_counts[style].update(draft.status for draft in drafts)
        return [
            draft if draft.kept else Rewrite(chunk, draft.status)
            for chunk, draft in zip(chunks, drafts, strict=True)
        ]

    def _generate_with_llm(self, chunks: Sequence[str], style: str) -> list[Rewrite]:
        if not self.settings.strict_check:
            return self._generate_in_language(chunks, style, is_multilingual=False)
        if self.detect_language_per_batch:
            return self._generate_in_language(chunks, style, is_multilingual=not is_english(chunks))
        chunks_by_language = defaultdict(list)
        for chunk in chunks:
            chunks_by_language[not is_english([chunk])].append(chunk)
        drafts: dict[str, Rewrite] = {}
        for is_multilingual, group in chunks_by_language.items():
            drafts.update(zip(group, self._generate_in_language(group, style, is_multilingual), strict=True))
        return [drafts[chunk] for chunk in chunks]

    def _generate_in_language(
        self, chunks: Sequence[str], style: str, is_multilingual: bool
    ) -> list[Rewrite]:
        prompt = self.styles.prompts[style]
        if is_multilingual and style in self.styles.builtin_names:
            prompt = replace(prompt, system=prompt.system + SAME_LANGUAGE_INSTRUCTION)
        completions = self.runner.run(self.llm.create_step(prompt), chunks)
        self._generated_counts[style] += self.runner.computed_count
        drafts = []
        for chunk, completion in zip(chunks, completions, strict=True):
            text = strip_boilerplate(completion["text"], chunk)
            drafts.append(Rewrite(text, get_completion_status(completion, text, chunk)))
        return self._reject_unfaithful(chunks, drafts, style, is_multilingual)

    def _generate_with_distilled(self, chunks: Sequence[str], style: str) -> list[Rewrite]:
        inputs = [distilled.normalize_input(chunk) for chunk in chunks]
        drafts = [Rewrite(chunk, "unchanged") for chunk in chunks]
        if self.detect_language_per_batch and not is_english(chunks):
            if sum(map(count_words, chunks)) >= MIN_LANGUAGE_ERROR_WORDS:
                raise InputError(
                    "The default rewriter writes only English. Name a multilingual one with --llm."
                )
            return drafts
        for attempt, step in enumerate(distilled.create_distilled_steps(self.styles.prompts[style])):
            indices = [index for index, draft in enumerate(drafts) if inputs[index] and not draft.kept]
            pending = [inputs[index] for index in indices]
            completions = self.runner.run(step, pending)
            if attempt == 0:
                self._generated_counts[style] += self.runner.computed_count
            unchecked = [
                Rewrite(*row) for row in distilled.extract_drafts(completions, pending, style, self.runner)
            ]
            for index, draft in zip(indices, self._reject_unfaithful(pending, unchecked, style), strict=True):
                drafts[index] = replace(draft, text=distilled.restore_links(draft.text, chunks[index]))
        return drafts

    def _reject_unfaithful(
        self, sources: Sequence[str], drafts: list[Rewrite], style: str, is_multilingual: bool = False
    ) -> list[Rewrite]:
        # A style that adds facts by design is measured, never rejected.
        if not self.styles.prompts[style].preserve_numbers:
            return drafts
        indices = [index for index, draft in enumerate(drafts) if draft.kept]
        pairs = [(sources[index], drafts[index].text) for index in indices]
        if is_multilingual:
            verdicts = faithfulness.check_multilingual_faithfulness(pairs, self.runner)
        elif self.settings.strict_check:
            verdicts = faithfulness.check_faithfulness(pairs, self.runner, is_summary=style == "summary")
        else:
            verdicts = faithfulness.check_lenient_faithfulness(pairs, self.runner)
        rejected = {index for index, is_faithful in zip(indices, verdicts, strict=True) if not is_faithful}
        return [
            replace(draft, status="unfaithful") if index in rejected else draft
            for index, draft in enumerate(drafts)
        ]


def create_rewriter(llm: Llm, styles: Styles, runner: Runner, config: ExperimentConfig) -> Rewriter:
    """Return the rewriter of a new run, which writes `styles` through `runner`.

    The distilled rewriter writes the built-in styles, unless `config` names an `llm` or a preset does.
    """
    use_distilled = config.llm is None and config.preset == "default"
    distilled_styles = tuple(sorted(styles.builtin_names)) if use_distilled else ()
    settings = RewriterSettings(distilled_styles=distilled_styles, strict_check=True)
    return Rewriter(llm, styles, runner, settings, detect_language_per_batch=True)


def _combine_statuses(rewrites: Sequence[Rewrite]) -> RewriteStatus:
    for rewrite in rewrites:
        if rewrite.status not in ("kept", "unchanged"):
            return rewrite.status
    return "kept" if any(rewrite.kept for rewrite in rewrites) else "unchanged"


def _join_chunks(chunks: Sequence[str], rewrites: Sequence[Rewrite]) -> Rewrite:
    """Join the `rewrites` of one text's `chunks` with the whitespace that separated the chunks."""
    rows = list(zip(chunks, rewrites, strict=True))
    text = "".join(rewrite.text + chunk[len(chunk.rstrip()) :] for chunk, rewrite in rows)
    restyled_word_count = sum(count_words(chunk) for chunk, rewrite in rows if rewrite.kept)
    is_restyled = restyled_word_count >= MIN_RESTYLED_FRACTION * sum(map(count_words, chunks))
    # Refusals can depend on the label, so one refused chunk is always reported.
    if any(rewrite.status == "refused" for rewrite in rewrites):
        return Rewrite(text, "refused")
    if is_restyled:
        return Rewrite(text, "kept")
    return Rewrite(text, _combine_statuses([rewrite for rewrite in rewrites if not rewrite.kept]))
