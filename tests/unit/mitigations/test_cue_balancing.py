import numpy as np
import pytest

from helpers.hardening_data import tag_real_posts
from support import create_planted_posts
from unshortcut.core.split import Partition
from unshortcut.cues.cue import create_presence_cue
from unshortcut.mitigations.cue_balancing import REDACTED_NAME, correct_cues


def correct_texts(texts, labels, named_cues=None):
    rows = np.arange(len(texts))
    return correct_cues(Partition(rows, rows, texts, labels), None, named_cues)


def get_deletions(texts, labels):
    return {
        view.source: view.text
        for view in correct_texts(texts, labels).views
        if len(view.text) < len(view.source)
    }


@pytest.mark.parametrize(
    "template",
    [
        "NEW YORK (Newswire) - {}",
        "Newswire: {}",
        "{} [Newswire]",
        "{} | The Newswire",
        "{} #newswire",
        "{} https://example.org/wire",
    ],
)
def test_deleting_a_tag_leaves_the_claim(posts, template):
    posts = posts[:120]
    deletions = get_deletions(*tag_real_posts(posts, template))
    assert np.mean([deletions.get(template.format(text)) == text for text in posts.text]) > 0.45


def test_a_rare_tag_is_named_and_a_rare_hashtag_is_not(posts):
    assert REDACTED_NAME in correct_texts(*tag_real_posts(posts, "{} [Newswire]", interval=5)).names
    assert REDACTED_NAME not in correct_texts(*tag_real_posts(posts, "{} #newswire", interval=5)).names


def test_a_word_inside_the_claim_is_not_deleted(posts):
    single_sentences = posts[~posts.text.str.contains("[.!?:] ")]
    texts, labels = tag_real_posts(single_sentences, "Like pensions, {}")
    assert all(
        "pensions" in view.text for view in correct_texts(texts, labels).views if "pensions" in view.source
    )


def test_conflicting_rows_are_upweighted_until_a_named_cue_predicts_nothing():
    posts = create_planted_posts()
    labels = (posts.label == "fake").to_numpy(int)
    has_cue = posts.text.str.contains("Newswire").to_numpy()
    cue = create_presence_cue("word:newswire", "word", has_cue, "newswire")
    correction = correct_texts(posts.text.tolist(), labels, [cue])
    real_rate, fake_rate = (
        np.average(has_cue[labels == label], weights=correction.row_weights[labels == label])
        for label in (0, 1)
    )
    assert correction.names[0] == "a word or phrase"
    assert has_cue[labels == 0].mean() - has_cue[labels == 1].mean() > 0.6
    assert real_rate == pytest.approx(fake_rate, abs=0.05)


def test_a_word_that_rows_contradict_is_deleted_in_views_and_changes_no_weight():
    posts = create_planted_posts(marker=" reportedly")
    correction = correct_texts(posts.text.tolist(), (posts.label == "fake").to_numpy(int))
    deletions = [
        view for view in correction.views if view.text.strip() == view.source.removesuffix(" reportedly")
    ]
    assert len(deletions) > 30
    assert np.ptp(correction.row_weights) == 0


@pytest.mark.parametrize("english", [True, False])
def test_only_english_texts_are_padded_with_english_sentences(posts, english):
    rows = np.arange(120)
    labels = rows % 2
    texts = [
        text if labels[row] else " ".join(posts.text[row : row + 3])
        for row, text in enumerate(posts.text[:120])
    ]
    correction = correct_cues(Partition(rows, rows, texts, labels), None, english=english)
    assert any(view.name == "length" for view in correction.views) == english
