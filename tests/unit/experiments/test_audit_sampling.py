import pytest
from hypothesis import given
from hypothesis import strategies as st

from unshortcut.core.text import count_words
from unshortcut.experiments.audit_sampling import MAX_PREFIX_WORDS, MIN_PREFIX_WORDS, TextWindow

DEFAULT_WINDOW = TextWindow(MAX_PREFIX_WORDS, MIN_PREFIX_WORDS)


def build_text(sentence_lengths):
    return " ".join(" ".join(["Word"] * length) + "." for length in sentence_lengths)


@given(st.lists(st.integers(1, 150), min_size=1, max_size=12))
def test_default_window_takes_a_short_text_whole_and_60_to_100_words_of_a_long_one(sentence_lengths):
    text = build_text(sentence_lengths)
    prefix = DEFAULT_WINDOW.truncate(text)
    if sum(sentence_lengths) <= 100:
        assert prefix == text
    else:
        assert text.startswith(prefix)
        assert 60 <= count_words(prefix) <= 100


def test_default_window_ends_at_a_sentence_boundary():
    assert DEFAULT_WINDOW.truncate(build_text([25] * 9)) == build_text([25] * 3)


def test_default_window_counts_characters_of_unspaced_scripts():
    assert 60 <= len(DEFAULT_WINDOW.truncate("新闻" * 200)) <= 100


@pytest.mark.parametrize(("window", "sentence_count"), [(TextWindow(45), 4), (TextWindow(), 20)])
def test_explicit_window_is_an_upper_limit(window, sentence_count):
    assert window.truncate(build_text([10] * 20)) == build_text([10] * sentence_count)
