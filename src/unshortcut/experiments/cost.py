"""Prices a plan for `--dry-run`: upper bounds on LLM calls and fits, and a rough duration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

from unshortcut.core.text import count_words
from unshortcut.experiments.session import Session
from unshortcut.models.distilled.step import DISTILLED_NAME
from unshortcut.models.prompt import Prompt
from unshortcut.perturbations.rewriting.rewriter import WORDS_PER_CHUNK

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_WORD = 1.4
TEMPLATE_TOKENS_PER_MESSAGE = 6
# Rough rates on two cores without int8 matrix instructions.
TOKENS_PER_SECOND = 70
DISTILLED_SECONDS_PER_WORD = 0.008
ENCODED_TEXTS_PER_SECOND = 15
SECONDS_PER_FIT = 0.3
SECONDS_PER_SERVER_CALL = 2


@dataclass(frozen=True)
class Workload:
    """The work in a plan, if nothing is cached. Workloads are combined with `+`."""

    #: Calls to the general LLM, to which the token counts refer.
    call_count: int = 0
    #: Instructions and examples, which a local model processes once per style and a server bills per call.
    prefix_tokens: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    distilled_call_count: int = 0
    distilled_word_count: int = 0
    fit_count: int = 0
    encoded_count: int = 0
    #: Servers that receive texts, other than the LLM's and the cluster's.
    addresses: tuple[str, ...] = ()

    def __add__(self, other: "Workload") -> "Workload":
        return Workload(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


@dataclass(frozen=True)
class CostEstimate:
    """The result of `dry_run`: upper bounds on calls and fits, and estimates of tokens and time."""

    llm: str | None
    calls: int
    prompt_tokens: int
    reply_tokens: int
    fits: int
    seconds: int
    #: Every address that texts would be sent to.
    addresses: list[str]


def count_requests(prompt: Prompt, texts: Iterable[str]) -> Workload:
    """Return the work of sending each of `texts` to the LLM under `prompt`."""
    prefix_length = sum(
        len(message["content"]) // CHARACTERS_PER_TOKEN + TEMPLATE_TOKENS_PER_MESSAGE
        for message in prompt.build_messages("")
    )
    lengths = [len(text) // CHARACTERS_PER_TOKEN + 1 for text in texts]
    return Workload(
        call_count=len(lengths),
        prefix_tokens=prefix_length * len(lengths),
        input_tokens=sum(lengths),
        output_tokens=sum(lengths)
        if prompt.output_length_ratio
        else prompt.base_output_tokens * len(lengths),
    )


def count_rewrites(
    session: Session, styles: Iterable[str], texts: Iterable[str], chunk_words: int = WORDS_PER_CHUNK
) -> Workload:
    """Return the work of rewriting `texts` in each of `styles` of `session`, `chunk_words` at a time."""
    texts = list(texts)
    workload = Workload()
    for style in styles:
        rewriter = session.require_rewriter(f"The style {style}")
        chunks = rewriter.get_step_inputs(texts, style, chunk_words)
        if rewriter.is_distilled(style):
            word_count = sum(map(count_words, chunks))
            workload += Workload(distilled_call_count=len(chunks), distilled_word_count=word_count)
        else:
            workload += count_requests(session.styles.prompts[style], chunks)
    return workload


def estimate_cost(workload: Workload, session: Session) -> CostEstimate:
    """Price `workload` on the LLM, server and cluster of `session`."""
    addresses = []
    if session.config.llm_url and workload.call_count:
        addresses.append(session.config.llm_url)
    if session.runtime.ray not in (None, "local"):
        addresses.append(f"the Ray cluster {session.runtime.ray}")
    seconds = (
        _estimate_generation_seconds(workload, session)
        + workload.distilled_word_count * DISTILLED_SECONDS_PER_WORD
        + workload.fit_count * SECONDS_PER_FIT
        + workload.encoded_count / ENCODED_TEXTS_PER_SECOND
    )
    model_names = [DISTILLED_NAME] if workload.distilled_call_count else []
    if session.llm and workload.call_count:
        model_names.append(session.llm.name)
    distilled_tokens = round(workload.distilled_word_count * TOKENS_PER_WORD)
    return CostEstimate(
        llm=", ".join(model_names) or None,
        calls=workload.call_count + workload.distilled_call_count,
        prompt_tokens=workload.prefix_tokens + workload.input_tokens + distilled_tokens,
        reply_tokens=workload.output_tokens + distilled_tokens,
        fits=workload.fit_count,
        seconds=round(seconds),
        addresses=[*addresses, *workload.addresses],
    )


def _estimate_generation_seconds(workload: Workload, session: Session) -> float:
    if session.config.llm_url:
        return workload.call_count * SECONDS_PER_SERVER_CALL / session.runtime.concurrency
    template_tokens = workload.call_count * TEMPLATE_TOKENS_PER_MESSAGE
    return (workload.input_tokens + template_tokens + workload.output_tokens) / TOKENS_PER_SECOND


def sum_estimates(estimates: Sequence[CostEstimate]) -> CostEstimate:
    """Return the cost of running the plans of all `estimates`."""
    return CostEstimate(
        llm=", ".join(dict.fromkeys(estimate.llm for estimate in estimates if estimate.llm)) or None,
        calls=sum(estimate.calls for estimate in estimates),
        prompt_tokens=sum(estimate.prompt_tokens for estimate in estimates),
        reply_tokens=sum(estimate.reply_tokens for estimate in estimates),
        fits=sum(estimate.fits for estimate in estimates),
        seconds=sum(estimate.seconds for estimate in estimates),
        addresses=list(dict.fromkeys(address for estimate in estimates for address in estimate.addresses)),
    )
