"""Synthetic datasets and shortcuts to the data checks."""

import numpy as np
import pandas as pd

import unshortcut
from unshortcut.cues.screening import rank_cues
from unshortcut.experiments.data_checks import DataChecks

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def create_words(rng, count):
    return ["".join(rng.choice(SYLLABLES, 3)) for _ in range(count)]


def create_random_posts(fake_count=150, real_count=150, seed=0):
    """Texts of random words, fake rows first. Nothing in them predicts the label."""
    rng = np.random.default_rng(seed)
    vocabulary = np.array(create_words(rng, 600))
    texts = [" ".join(rng.choice(vocabulary, rng.integers(8, 16))) for _ in range(fake_count + real_count)]
    return pd.DataFrame({"text": texts, "label": ["fake"] * fake_count + ["real"] * real_count})


def add_marker(frame, marker, fake_rate, real_rate, seed=1):
    """Append `marker` to random rows, at the given rate in each class."""
    is_marked = np.random.default_rng(seed).random(len(frame)) < np.where(
        frame.label == "fake", fake_rate, real_rate
    )
    return frame.assign(text=frame.text + np.where(is_marked, marker, ""))


def create_story_posts(story_count=10, rows_per_story=30):
    """Each story has three names of its own, and one label for 90% of its rows."""
    rng = np.random.default_rng(2)
    frame = create_random_posts(story_count * rows_per_story, 0)
    stories = np.repeat(np.arange(story_count), rows_per_story)
    names = np.char.title(create_words(rng, 3 * story_count)).reshape(story_count, 3)
    texts = [
        f"{text} {' at '.join(rng.choice(names[story], 2, replace=False))}"
        for text, story in zip(frame.text, stories, strict=True)
    ]
    is_fake = (stories % 2 == 0) ^ (np.arange(len(frame)) % 10 == 0)
    return pd.DataFrame({"text": texts, "label": np.where(is_fake, "fake", "real")}), stories


def create_checks(source, seed=0, **options):
    return DataChecks(unshortcut.inspect(source, **options), seed)


def find_flagged_cues(source, **options):
    return [result for result in rank_cues(create_checks(source, **options).cue_results) if result.flagged]


def find_flagged_names(source, **options):
    return [result.cue.name for result in find_flagged_cues(source, **options)]


def run_data_audit(source, out=None, **options):
    """An audit that runs only the data checks."""
    return unshortcut.audit(
        source, out, llm="none", shortcuts="none", detectors="none", progress=False, **options
    )
