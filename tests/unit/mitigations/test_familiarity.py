import numpy as np

from unshortcut.mitigations.familiarity import fit_familiarity
from unshortcut.mitigations.features import FeatureMatrix, TextFeatures

#: Tokens below 10 are style words. Training texts use the tokens below 100.
TOKEN_WEIGHTS = np.where(np.arange(1000) < 10, 0.01, 1)


def create_features(token_id_lists):
    return [TextFeatures(np.unique(token_ids).astype(np.int32), np.zeros(0)) for token_ids in token_id_lists]


def mark_texts(training_texts, groups, texts):
    familiarity = fit_familiarity(create_features(training_texts), groups, TOKEN_WEIGHTS, TOKEN_WEIGHTS)
    return familiarity.mark_outliers(FeatureMatrix(create_features(texts), TOKEN_WEIGHTS))


def test_short_and_long_texts_on_other_topics_are_marked():
    rng = np.random.default_rng(0)
    training_texts, similar_texts = rng.integers(100, size=(2, 200, 12))
    other_texts = [[1, 2, 3, 500], range(80, 400), []]
    assert mark_texts(training_texts, np.arange(200), similar_texts).mean() < 0.1
    assert mark_texts(training_texts, np.arange(200), other_texts).all()


def test_near_duplicates_do_not_raise_the_limits():
    stories = [[20, 21, 100 + story, 200 + story] for story in range(50)]
    new_story = [[20, 21, 600, 601]]
    assert not mark_texts(stories * 2, np.tile(np.arange(50), 2), new_story).any()
    assert mark_texts(stories * 2, np.arange(100), new_story).all()
