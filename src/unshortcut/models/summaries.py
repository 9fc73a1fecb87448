"""Extractive and abstractive summaries, as CMTR uses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from unshortcut.core.step import Runner, Step
from unshortcut.core.text import split_sentences
from unshortcut.core.types import Floats, Json
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import InferenceStep

SUMMARY_LENGTH_RATIO = 0.4
BASE_SUMMARY_TOKENS = 8
#: With more sentences than the encoder's tokens divided by this, the summary would be truncated.
ENCODER_TOKENS_PER_SENTENCE = 12
SENTENCE_LENGTH_RANGE = range(41, 600)


def extract_summaries(texts: Sequence[str], encoder: InferenceStep, runner: Runner) -> list[str]:
    """Summarise each of `texts` by its first sentence and the sentence nearest each cluster centre.

    `runner` applies `encoder` to the sentences. A text without a usable sentence is its own summary.
    """
    max_sentences = encoder.max_tokens // ENCODER_TOKENS_PER_SENTENCE
    documents = [_select_usable_sentences(text, max_sentences) for text in texts]
    clustered = [sentence for sentences in documents if len(sentences) > 2 for sentence in sentences[1:]]
    vectors = iter(runner.run(encoder, clustered))
    summaries = []
    for text, sentences in zip(texts, documents, strict=True):
        if len(sentences) > 2:
            first, *others = sentences
            central_indices = _find_central_indices(list(islice(vectors, len(others))))
            sentences = [first, *(others[index] for index in central_indices)]
        summaries.append(" ".join(sentences) or text)
    return summaries


def _select_usable_sentences(text: str, max_count: int) -> list[str]:
    sentences = (sentence.strip() for sentence in split_sentences(text))
    return list(
        islice((sentence for sentence in sentences if len(sentence) in SENTENCE_LENGTH_RANGE), max_count)
    )


def _find_central_indices(vectors: list[Floats]) -> list[int]:
    from sklearn.cluster import KMeans

    distinct_count = len(np.unique(vectors, axis=0))
    cluster_count = min(max(1, int(SUMMARY_LENGTH_RATIO * len(vectors))), distinct_count)
    # Shape: (sentence, cluster).
    distances = KMeans(cluster_count, n_init=1, random_state=0).fit_transform(np.array(vectors))
    indices: list[int] = []
    for cluster_distances in distances.T:
        indices.append(next(int(index) for index in cluster_distances.argsort() if index not in indices))
    return sorted(indices)


@dataclass(frozen=True)
class AbstractiveSummaryStep(Step[str, str]):
    """Summarises the first `max_tokens` of each text with `checkpoint`, by deterministic greedy decoding."""

    checkpoint: Checkpoint
    max_tokens: int

    @property
    def title(self) -> str:
        return f"Summarising with {self.checkpoint.short_name}"

    @property
    def batch_size(self) -> int:
        return 48

    def get_cache_config(self) -> Json:
        return {"read": "summary", "tokens": self.max_tokens} | self.checkpoint.get_cache_config()

    def __call__(self, batch: Sequence[str]) -> list[str]:
        from unshortcut.models.runtime import loading

        tokenizer = loading.load_tokenizer(self.checkpoint)
        model = loading.load_model("AutoModelForSeq2SeqLM", self.checkpoint, "float32")
        tasks = self.checkpoint.config.get("task_specific_params") or {}
        task_prefix = tasks.get("summarization", {}).get("prefix", "")
        inputs = tokenizer(
            [task_prefix + text for text in batch],
            truncation=True,
            max_length=self.max_tokens,
            padding=True,
            return_tensors="pt",
        )
        token_counts = inputs["attention_mask"].sum(dim=1)
        limits = (BASE_SUMMARY_TOKENS + SUMMARY_LENGTH_RATIO * token_counts).int().tolist()
        output_token_ids = model.generate(
            **inputs.to(model.device),
            max_new_tokens=max(limits),
            min_length=0,
            num_beams=1,
            do_sample=False,
            no_repeat_ngram_size=3,
            forced_eos_token_id=None,
        )
        return [
            tokenizer.decode(token_ids[: limit + 1], skip_special_tokens=True).strip() or text
            for token_ids, limit, text in zip(output_token_ids, limits, batch, strict=True)
        ]
