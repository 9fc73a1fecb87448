"""Datasets with known signals, for the tests of `harden`."""

import numpy as np
import pandas as pd

SPORTS = ["football", "tennis", "rugby", "cricket", "hockey"]
FINANCE = ["banking", "taxes", "shares", "loans", "pensions"]
#: Words in the vocabulary of the tiny encoder.
TINY_FAKE_WORD = "moon"
TINY_REAL_WORD = "water"


def create_topic_posts(posts, fake_count=None):
    """Return `posts` with a real signal: the first `fake_count` rows, or every second, are about sport."""
    indices = np.arange(len(posts))
    is_fake = indices % 2 == 0 if fake_count is None else indices < fake_count
    topics = np.where(is_fake, np.take(SPORTS, indices // 2 % 5), np.take(FINANCE, indices // 2 % 5))
    texts = [f"{text} On {topic}." for text, topic in zip(posts.text, topics, strict=True)]
    return pd.DataFrame({"text": texts, "label": np.where(is_fake, "fake", "real")})


def create_tiny_posts(posts, row_count=40):
    """Return `row_count` of `posts` whose last word, which the tiny encoder knows, gives the label."""
    is_fake = np.arange(row_count) % 2 == 0
    texts = posts.text[:row_count] + " " + np.where(is_fake, TINY_FAKE_WORD, TINY_REAL_WORD)
    return pd.DataFrame({"text": texts, "label": np.where(is_fake, "fake", "real")})


def tag_real_posts(posts, template, interval=1):
    """Return texts and random labels, with `template` applied to every `interval`-th real row of `posts`."""
    labels = np.random.default_rng(0).permutation(len(posts)) % 2
    texts = [
        template.format(text) if label == 0 and row % interval == 0 else text
        for row, (text, label) in enumerate(zip(posts.text, labels, strict=True))
    ]
    return texts, labels
