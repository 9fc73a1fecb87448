import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from helpers.cue_data import add_marker, create_checks, create_random_posts, create_story_posts
from unshortcut.evaluation import stories as stories_module
from unshortcut.evaluation.stories import NO_STORY

POSTS, STORIES = create_story_posts()


def test_stories_are_recovered_regardless_of_row_order():
    found = create_checks(POSTS).stories
    assert adjusted_rand_score(STORIES, found) > 0.9
    assert (create_checks(POSTS[::-1]).stories[::-1] == found).all()


def test_rows_beyond_the_fitted_sample_join_their_story(monkeypatch):
    monkeypatch.setattr(stories_module, "MAX_FITTED_ROWS", 200)
    monkeypatch.setattr(stories_module, "ROWS_PER_CHUNK", 70)
    assert adjusted_rand_score(STORIES, create_checks(POSTS).stories) > 0.85


@pytest.mark.parametrize("marker", ["", " (Newswire)"])
def test_unrelated_texts_have_no_story_even_with_a_source_tag(marker):
    frame = add_marker(create_random_posts(), marker, 0, 0.6)
    assert (create_checks(frame.assign(text=frame.text.str.capitalize())).stories == NO_STORY).all()


def test_texts_without_a_common_word_have_no_story():
    numbers = np.random.default_rng(0).integers(10**11, 10**12, 40).astype(str)
    frame = pd.DataFrame({"text": np.char.add("a ", numbers), "label": ["fake", "real"] * 20})
    assert (create_checks(frame, text="text").stories == NO_STORY).all()


def test_the_users_groups_replace_stories():
    checks = create_checks(POSTS.assign(author=POSTS.index % 40), group="author")
    assert (checks.stories == NO_STORY).all()
