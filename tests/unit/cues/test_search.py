from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers.cue_data import (
    add_marker,
    create_checks,
    create_random_posts,
    create_story_posts,
    find_flagged_cues,
    find_flagged_names,
)
from support import create_planted_posts, create_unrelated_posts
from unshortcut.cues.association import AssociationTest


@pytest.mark.parametrize(
    ("marker", "expected"), [(" (Newswire)", "(Newswire)"), ("据报道", "据"), (" https://t.co/x", "https")]
)
def test_a_planted_marker_ranks_first(marker, expected):
    first = find_flagged_cues(create_planted_posts(marker))[0]
    assert expected in " ".join([first.cue.example, *first.merged_terms])
    assert first.accuracy > 0.8


def test_shuffled_labels_are_flagged_in_at_most_one_run_of_twenty(posts):
    search = create_checks(posts).cue_search
    sample = search.association.sample
    false_alarm_count = 0
    for seed in range(20):
        dataset = replace(sample.dataset, labels=np.random.default_rng(seed).permutation(sample.labels))
        shuffled = replace(search, association=AssociationTest(replace(sample, dataset=dataset)))
        false_alarm_count += any(result.flagged for result in shuffled.test_cues())
    assert false_alarm_count <= 1


def test_one_text_repeated_many_times_is_not_a_cue():
    texts = [f"Zorblax potion banishes every ailment, share {number}" for number in range(80)]
    frame = pd.concat([create_unrelated_posts(), pd.DataFrame({"text": texts, "label": "fake"})])
    assert not [name for name in find_flagged_names(frame) if name.startswith("word:")]


def test_the_words_of_one_story_are_one_cue():
    frame, stories = create_story_posts(story_count=4, rows_per_story=60)
    words = [result for result in find_flagged_cues(frame) if result.cue.kind == "word"]
    assert sorted(stories[word.cue.codes.argmax()] for word in words) == [0, 1, 2, 3]
    assert all(word.merged_terms and word.to_record(False).is_story for word in words)


def test_word_fragments_are_reported_under_a_readable_name():
    frame = add_marker(add_marker(create_random_posts(), " don t", 0.9, 0), " U.S", 0, 0.6, seed=3)
    names = find_flagged_names(frame)
    assert names[0] == "missing apostrophes"
    assert not [
        name for name in names if {"t", "u", "s"} & set(name.removeprefix("word:").replace(".", " ").split())
    ]


def test_a_single_letter_is_reported_if_it_is_the_only_cue():
    assert "word:q" in find_flagged_names(add_marker(create_random_posts(), " q", 0.8, 0.1))


@pytest.mark.parametrize("code_point", [0x200B, 0x0007, 0xFE0F, 0x00AD])
def test_an_invisible_mark_is_named_by_its_code_point(code_point):
    results = find_flagged_cues(add_marker(create_random_posts(), f" {chr(code_point)} ", 0.9, 0))
    records = [result.to_record(False) for result in results if result.cue.kind == "word"]
    assert records[0].example == f"U+{code_point:04X}"
    assert records[0].name == f"word:U+{code_point:04X}"


def test_a_non_breaking_space_is_a_cue():
    frame = create_random_posts()
    frame.loc[frame.label == "real", "text"] = frame.text.str.replace(" ", "\xa0", n=1)
    assert find_flagged_names(frame) == ["special spaces"]
