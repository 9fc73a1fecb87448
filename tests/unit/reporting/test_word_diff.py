from hypothesis import given
from hypothesis import strategies as st

from unshortcut.reporting.word_diff import compute_word_diff

TEXTS = st.lists(st.sampled_from(["a", "bb", "c,", "新闻", "#tag"]), max_size=25).map(" ".join)


def list_changes(spans):
    return [span.text.strip() for span in spans if span.is_changed]


def test_only_whole_changed_words_are_marked():
    original, variant = compute_word_diff("The mayor closed it", "The mayors closed it #news")
    assert list_changes(original) == ["mayor"]
    assert list_changes(variant) == ["mayors", "#news"]


@given(TEXTS, TEXTS)
def test_spans_of_short_texts_join_to_the_texts(original, variant):
    joined = ["".join(span.text for span in spans) for spans in compute_word_diff(original, variant)]
    assert joined == [original, variant]


def test_long_unchanged_run_is_elided_between_words():
    words = [f"word{number}" for number in range(500)]
    _, variant = compute_word_diff(" ".join(words), " ".join([*words, "Share!"]))
    assert "".join(span.text for span in variant).split() == [*words[:20], "…", *words[-20:], "Share!"]
