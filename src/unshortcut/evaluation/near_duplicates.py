"""Finds near-duplicate texts in time and memory that grow with the rows, not with their pairs.

Texts are near-duplicates when the TF-IDF cosine of their character 4-grams is 0.5 or more. Weighted
MinHash gives candidate pairs, and the cosine of each candidate is computed exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from unshortcut.core.text import remove_links
from unshortcut.core.types import Floats, Ints

#: Templated texts chain into one cluster, which no split could divide. The threshold rises until the
#: clusters meet `MAX_CLUSTER_FRACTION` and `MIN_CLUSTER_COUNT`.
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.999)
MAX_CLUSTER_FRACTION = 1 / 3
MIN_CLUSTER_COUNT = 10
MAX_CHARACTERS = 600
NGRAM_LENGTH = 4
BUCKET_BITS = 22
HASH_COUNT = 48
MIN_EQUAL_HASHES = HASH_COUNT // 5
ROWS_PER_CHUNK = 20_000


@dataclass(frozen=True)
class NearDuplicates:
    """`clusters` has the same number for rows that are linked by a cosine of at least `threshold`."""

    clusters: Ints
    threshold: float


def find_near_duplicates(texts: Sequence[str]) -> NearDuplicates:
    """Cluster `texts`, ignoring case, spacing and links."""
    normalized = np.array([_normalize_text(text) for text in texts], dtype=object)
    text_indices, distinct_texts = pd.factorize(normalized, sort=True)
    distinct_count = len(distinct_texts)
    vectors, idf = _compute_tfidf(distinct_texts)
    left, right = _find_candidate_pairs(_compute_signatures(vectors, idf))
    cosines = _compute_cosines(vectors, left, right)
    for threshold in THRESHOLDS:
        is_similar = cosines >= threshold
        clusters = label_components(distinct_count, left[is_similar], right[is_similar])
        sizes = np.bincount(clusters)
        has_small_clusters = sizes.max() <= max(4, MAX_CLUSTER_FRACTION * distinct_count)
        if has_small_clusters and len(sizes) >= min(MIN_CLUSTER_COUNT, distinct_count / 2):
            break
    return NearDuplicates(clusters[text_indices], threshold)


def label_components(node_count: int, left: Ints, right: Ints) -> Ints:
    """Return the connected component of each of `node_count` nodes, given edges from `left` to `right`."""
    graph = sparse.coo_array((np.ones(len(left), bool), (left, right)), shape=(node_count, node_count))
    components: Ints = connected_components(graph, directed=False)[1]
    return components


def _normalize_text(text: str) -> str:
    return " ".join(remove_links(text[: 2 * MAX_CHARACTERS]).casefold().split())[:MAX_CHARACTERS]


def _hash_ngrams(texts: Sequence[str]) -> sparse.csr_array:
    """Return the presence of hashed character n-grams, shaped (text, bucket)."""
    padded = [f" {text} ".ljust(NGRAM_LENGTH) for text in texts]
    code_points = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
    ngram_count = len(code_points) - NGRAM_LENGTH + 1
    hashes = np.zeros(ngram_count, np.uint64)
    for offset in range(NGRAM_LENGTH):
        hashes = (hashes + code_points[offset : offset + ngram_count]) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint64), [len(text) for text in padded])
    is_within_text = rows[:ngram_count] == rows[NGRAM_LENGTH - 1 :]
    buckets = hashes[is_within_text] >> np.uint64(64 - BUCKET_BITS)
    # The row is a key's high half and the bucket its low half, so one sort gives the CSR order.
    keys = np.sort(rows[:ngram_count][is_within_text] << np.uint64(32) | buckets)
    keys = keys[np.append(True, keys[1:] != keys[:-1])]
    row_starts = np.searchsorted(keys, np.arange(len(texts) + 1, dtype=np.uint64) << np.uint64(32))
    return sparse.csr_array(
        (np.ones(len(keys), bool), keys.astype(np.int32), row_starts.astype(np.int32)),
        shape=(len(texts), 2**BUCKET_BITS),
    )


def _compute_tfidf(texts: Sequence[str]) -> tuple[sparse.csr_array, Floats]:
    """Return unit-length vectors shaped (text, bucket), and each bucket's IDF."""
    presence = sparse.vstack(
        [
            _hash_ngrams(texts[start : start + ROWS_PER_CHUNK])
            for start in range(0, len(texts), ROWS_PER_CHUNK)
        ],
        format="csr",
    )
    text_counts = np.zeros(2**BUCKET_BITS, np.int32)
    np.add.at(text_counts, presence.indices, np.int32(1))
    idf = (np.log((1 + len(texts)) / (1 + text_counts)) + 1).astype(np.float32)
    weights = idf[presence.indices]
    norms = np.sqrt(np.add.reduceat(weights**2, presence.indptr[:-1]))
    weights /= np.repeat(norms, np.diff(presence.indptr))
    return sparse.csr_array((weights, presence.indices, presence.indptr), shape=presence.shape), idf


def _compute_signatures(vectors: sparse.csr_array, idf: Floats) -> Floats:
    """Return MinHash values shaped (text, hash). Texts agree on one about as often as they share weight."""
    signatures = np.empty((vectors.shape[0], HASH_COUNT), np.float32)
    for start in range(0, vectors.shape[0], ROWS_PER_CHUNK):
        rows = slice(start, start + ROWS_PER_CHUNK)
        chunk = vectors[rows]
        bucket_indices, buckets = pd.factorize(chunk.indices)
        state = buckets.astype(np.uint64)
        for hash_index in range(HASH_COUNT):
            state = (state + np.uint64(hash_index + 1)) * np.uint64(0xBF58476D1CE4E5B9)
            state ^= state >> np.uint64(31)
            uniform = ((state >> np.uint64(11)).astype(np.float64) + 0.5) / 2**53
            exponential = (-np.log(uniform) / idf[buckets] ** 2).astype(np.float32)
            signatures[rows, hash_index] = np.minimum.reduceat(exponential[bucket_indices], chunk.indptr[:-1])
    return signatures


def _find_candidate_pairs(signatures: Floats) -> tuple[Ints, Ints]:
    """Pair adjacent rows among those that agree on two hashes, if they agree on `MIN_EQUAL_HASHES` in all."""
    row_count = len(signatures)
    hashes = signatures.view(np.uint32)
    pair_keys = []
    for hash_index in range(HASH_COUNT):
        band_keys = hashes[:, hash_index].astype(np.uint64) << np.uint64(32) | hashes[:, hash_index - 1]
        order = np.lexsort((hashes[:, hash_index - 2], band_keys))
        is_same_band = band_keys[order[1:]] == band_keys[order[:-1]]
        left = order[:-1][is_same_band]
        right = order[1:][is_same_band]
        is_candidate = (hashes[left] == hashes[right]).sum(axis=1) >= MIN_EQUAL_HASHES
        pair_keys.append((np.minimum(left, right) * row_count + np.maximum(left, right))[is_candidate])
    return np.divmod(np.unique(np.concatenate(pair_keys)), row_count)


def _compute_cosines(vectors: sparse.csr_array, left: Ints, right: Ints) -> Floats:
    cosines = np.empty(len(left))
    for start in range(0, len(left), ROWS_PER_CHUNK):
        pairs = slice(start, start + ROWS_PER_CHUNK)
        cosines[pairs] = (vectors[left[pairs]] * vectors[right[pairs]]).sum(axis=1)
    return cosines
