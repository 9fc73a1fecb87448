"""Clusters rows into stories: sets of texts about one event, which a detector can memorise.

Louvain communities of the nearest-neighbour graph are merged by the cosine of their centroids. A cluster
is a story if one name characterises it. Labels are never read.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from unshortcut.core.text import LINK, UNSPACED
from unshortcut.core.types import Bools, Floats, Ints
from unshortcut.evaluation.folds import Sample, find_group_representatives

NO_STORY = -1
#: Clusters are fitted on this many rows. Every other row joins the nearest one, in linear time.
MAX_FITTED_ROWS = 3000
ROWS_PER_CHUNK = 20_000
MAX_CHARACTERS = 600
NEIGHBOUR_COUNT = 10
MAX_TERM_FRACTION = 0.4
NAME_WEIGHT = 2.0
#: The lowest threshold is used whose stories cover nearly as many rows as those of any other.
MERGE_COSINES = (0.1, 0.15, 0.2, 0.3, 0.5)
COVERAGE_TOLERANCE = 0.05
MIN_STORY_ROWS = 8
#: A larger cluster is the subject of the dataset, and could not be held out.
MAX_STORY_FRACTION = 0.4
#: The F1 score with which the presence of one name must predict membership.
MIN_NAME_F1 = 0.4

_SOURCE_TAG = re.compile(r"[(\[]\w{2,20}[)\]]")
_TERM = re.compile(rf"[{UNSPACED}]{{2}}|[^\W\d_{UNSPACED}]{{3,}}")
_MID_SENTENCE_WORD = re.compile(r"(?:(?<=[a-z,] )|(?<=#))[^\W\d_]{3,}")


def find_stories(sample: Sample) -> Ints:
    """Return a story number or `NO_STORY` for each row of `sample`. The rows of one group get the same."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    representatives = find_group_representatives(sample.groups, sample.priority)
    texts = [_strip_markup(sample.dataset.texts[row]) for row in representatives]
    fitted_indices = np.argsort(sample.priority[representatives], kind="stable")[:MAX_FITTED_ROWS]
    fitted_texts = [texts[index] for index in fitted_indices]
    if len(fitted_texts) < MIN_STORY_ROWS / MAX_STORY_FRACTION:
        return np.full(len(sample), NO_STORY)
    vectorizer = TfidfVectorizer(
        token_pattern=_TERM.pattern, stop_words="english", binary=True, min_df=2, max_df=MAX_TERM_FRACTION
    )
    try:
        vectors = vectorizer.fit_transform(fitted_texts)
    except ValueError:  # no term is within min_df and max_df
        return np.full(len(sample), NO_STORY)
    is_name = _identify_names(fitted_texts, vectorizer.get_feature_names_out())
    term_weights = sparse.diags_array(np.where(is_name, NAME_WEIGHT, 1.0))
    vectors = sparse.csr_array(normalize(vectors @ term_weights))  # (text, term)
    centroids, story_clusters = _fit_clusters(vectors, vectors[:, np.flatnonzero(is_name)] > 0)
    clusters = np.concatenate(
        [
            _assign_clusters(
                vectorizer.transform(texts[start : start + ROWS_PER_CHUNK]) @ term_weights, centroids
            )
            for start in range(0, len(texts), ROWS_PER_CHUNK)
        ]
    )
    group_stories = np.where(np.isin(clusters, story_clusters), clusters, NO_STORY)
    return group_stories[np.unique(sample.groups, return_inverse=True)[1]]


def merge_story_groups(groups: Ints, stories: Ints) -> Ints:
    """Return `groups` with all the groups of each of `stories` merged into one."""
    return np.where(stories == NO_STORY, groups, groups.max() + 1 + stories)


def _strip_markup(text: str) -> str:
    return _SOURCE_TAG.sub("", LINK.sub("", text[:MAX_CHARACTERS]))


def _identify_names(texts: Sequence[str], terms: Sequence[str]) -> Bools:
    """A name is a hashtag, or is usually capitalised within a sentence. Without case, any term may be one."""
    if np.mean([text != text.lower() for text in texts]) < 0.5:
        return np.ones(len(terms), bool)
    votes: Counter[str] = Counter()
    for text in texts:
        for match in _MID_SENTENCE_WORD.finditer(text):
            word = match[0]
            is_name = text[match.start() - 1] == "#" or (word[0].isupper() and not word.isupper())
            votes[word.lower()] += 1 if is_name else -1
    return np.array([votes[term] > 0 or term == term.upper() for term in terms])


def _fit_clusters(vectors: sparse.csr_array, has_name: sparse.csr_array) -> tuple[Floats, list[int]]:
    """Return the centroids of all clusters, and the indices of those that are stories."""
    communities = _find_communities(vectors)
    candidates = []
    coverages = []
    for min_cosine in MERGE_COSINES:
        centroids = _compute_centroids(vectors, _merge_communities(vectors, communities, min_cosine))
        clusters = _assign_clusters(vectors, centroids)
        story_clusters = _select_story_clusters(clusters, has_name)
        candidates.append((centroids, story_clusters))
        coverages.append(np.isin(clusters, story_clusters).mean())
    return candidates[int(np.argmax(np.array(coverages) >= max(coverages) - COVERAGE_TOLERANCE))]


def _find_communities(vectors: sparse.csr_array) -> Ints:
    import networkx
    from sklearn.neighbors import kneighbors_graph

    similarities = kneighbors_graph(vectors, NEIGHBOUR_COUNT, mode="distance", metric="cosine")
    similarities.data = 1 - similarities.data
    similarities.eliminate_zeros()
    graph = networkx.from_scipy_sparse_array(similarities + similarities.T)
    communities = np.zeros(vectors.shape[0], int)
    for index, members in enumerate(networkx.community.louvain_communities(graph, seed=0)):
        # Small communities stay together as number 0, which bounds the number of centroids.
        if len(members) >= MIN_STORY_ROWS / 2:
            communities[list(members)] = index + 1
    return np.unique(communities, return_inverse=True)[1]


def _merge_communities(vectors: sparse.csr_array, communities: Ints, min_cosine: float) -> Ints:
    """Modularity splits a long-running story into its episodes, whose centroids stay similar."""
    from sklearn.cluster import AgglomerativeClustering

    if communities.max() == 0:
        return communities
    centroids = _compute_centroids(vectors, communities)
    clustering = AgglomerativeClustering(
        n_clusters=None, metric="precomputed", linkage="average", distance_threshold=1 - min_cosine
    )
    clusters: Ints = clustering.fit_predict((1 - centroids @ centroids.T).clip(0))
    return clusters[communities]


def _compute_centroids(vectors: sparse.csr_array, clusters: Ints) -> Floats:
    """Return unit-length centroids, shaped (cluster, term)."""
    sums = np.stack([vectors[clusters == cluster].sum(axis=0) for cluster in range(clusters.max() + 1)])
    centroids: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    return centroids


def _assign_clusters(vectors: sparse.csr_array, centroids: Floats) -> Ints:
    similarities = vectors @ centroids.T  # (text, cluster)
    return np.where(similarities.max(axis=1) > 0, similarities.argmax(axis=1), NO_STORY)


def _select_story_clusters(clusters: Ints, has_name: sparse.csr_array) -> list[int]:
    """Return the clusters that are stories, given the presence of names shaped (text, name)."""
    name_counts = has_name.sum(axis=0)
    stories = []
    for cluster in np.unique(clusters[clusters != NO_STORY]):
        is_member = clusters == cluster
        size = is_member.sum()
        f1_scores = 2 * has_name[is_member].sum(axis=0) / (name_counts + size)
        has_story_size = MIN_STORY_ROWS <= size <= MAX_STORY_FRACTION * len(clusters)
        if has_story_size and f1_scores.max(initial=0) >= MIN_NAME_F1:
            stories.append(int(cluster))
    return stories
