"""Decides whether a rewrite keeps its source's claim. Each check takes (source, rewrite) pairs."""

from collections.abc import Sequence

from unshortcut.core.step import Runner
from unshortcut.data.language import is_english
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import MINILM, MULTILINGUAL, Classify, Embed, l2_normalize
from unshortcut.perturbations.rewriting import claim_markers

ENTAILMENT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
MAX_EMBEDDED_TOKENS = 128
MIN_SIMILARITY = 0.4
MIN_MULTILINGUAL_SIMILARITY = 0.6
MAX_CONTRADICTION = 0.5
MAX_LENIENT_CONTRADICTION = 0.95
#: Applies to a rewrite with a new clause or a changed negation. A change of tone alone is seldom entailed.
MIN_ENTAILMENT = 0.5

TextPair = tuple[str, str]


def compute_similarities(pairs: Sequence[TextPair], encoder: Checkpoint, runner: Runner) -> list[float]:
    """Return the cosine similarity of each of `pairs` under `encoder`, which `runner` runs."""
    if not pairs:
        return []
    texts = [text for pair in pairs for text in pair]
    vectors = l2_normalize(runner.run(Embed(encoder, MAX_EMBEDDED_TOKENS), texts))
    return [float(similarity) for similarity in (vectors[0::2] * vectors[1::2]).sum(axis=1)]


def _compute_entailment(pairs: Sequence[TextPair], runner: Runner) -> list[dict[str, float]]:
    if not pairs:
        return []
    step = Classify(Checkpoint(ENTAILMENT_MODEL))
    labels = step.labels
    return [dict(zip(labels, map(float, row), strict=True)) for row in runner.run(step, pairs)]


def _has_lexical_fault(source: str, rewrite: str, is_summary: bool) -> bool:
    return (
        claim_markers.has_new_number(rewrite, source)
        or claim_markers.has_new_name(rewrite, source)
        or claim_markers.has_lost_hedge(rewrite, source)
        or (not is_summary and claim_markers.has_lost_entities(rewrite, source))
    )


def _is_supported(source: str, rewrite: str, probabilities: dict[str, float]) -> bool:
    if claim_markers.has_changed_negation(rewrite, source) or claim_markers.has_new_clause(rewrite, source):
        return probabilities["entailment"] >= MIN_ENTAILMENT
    return probabilities["contradiction"] <= MAX_CONTRADICTION


def check_faithfulness(pairs: Sequence[TextPair], runner: Runner, is_summary: bool = False) -> list[bool]:
    """Return whether each English rewrite in `pairs` is supported by its source and keeps its hedges.

    Args:
        pairs: Sources with their rewrites.
        runner: Runs the embedding and entailment models.
        is_summary: The rewrites may leave out most names and numbers.
    """
    indices = [index for index, pair in enumerate(pairs) if not _has_lexical_fault(*pair, is_summary)]
    plain_pairs = [
        (source, claim_markers.remove_added_tone(rewrite, source))
        for source, rewrite in (pairs[index] for index in indices)
    ]
    similarities = compute_similarities(plain_pairs, Checkpoint(MINILM), runner)
    entailments = _compute_entailment(plain_pairs, runner)
    is_faithful = [False] * len(pairs)
    for index, similarity, probabilities in zip(indices, similarities, entailments, strict=True):
        is_faithful[index] = similarity >= MIN_SIMILARITY and _is_supported(*pairs[index], probabilities)
    return is_faithful


def check_multilingual_faithfulness(pairs: Sequence[TextPair], runner: Runner) -> list[bool]:
    """Return whether each rewrite in `pairs` keeps its source's numbers, meaning and language."""
    similarities = compute_similarities(pairs, Checkpoint(MULTILINGUAL), runner)
    return [
        similarity >= MIN_MULTILINGUAL_SIMILARITY
        and not claim_markers.has_new_number(rewrite, source)
        and (is_english([source]) or not is_english([rewrite]))
        for (source, rewrite), similarity in zip(pairs, similarities, strict=True)
    ]


def check_lenient_faithfulness(pairs: Sequence[TextPair], runner: Runner) -> list[bool]:
    """Apply to `pairs` the check that models of formats 1 to 3 were trained with, so they score as before."""
    similarities = compute_similarities(pairs, Checkpoint(MINILM), runner)
    entailments = _compute_entailment(pairs, runner)
    return [
        similarity >= MIN_SIMILARITY
        and probabilities["contradiction"] <= MAX_LENIENT_CONTRADICTION
        and not claim_markers.has_new_number(rewrite, source)
        for (source, rewrite), similarity, probabilities in zip(pairs, similarities, entailments, strict=True)
    ]
