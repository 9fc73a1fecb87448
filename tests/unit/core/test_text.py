import pytest
from hypothesis import given
from hypothesis import strategies as st

from unshortcut.core.text import count_words, split_into_chunks, truncate_text


@given(text=st.text(st.sampled_from("ab A.,!\n中"), max_size=200), max_words=st.integers(1, 20))
def test_chunks_lose_nothing(text, max_words):
    chunks = list(split_into_chunks(text, max_words))
    assert "".join(chunks) == text
    assert all(count_words(chunk) <= max_words for chunk in chunks)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Mr. Hill met the U.S. Senate today. It went on for hours and hours.",
            "Mr. Hill met the U.S. Senate today.",
        ),
        ("Read this https://t.co/abc now", "Read this now"),
    ],
)
def test_a_prefix_is_whole_sentences_without_links(text, expected):
    assert truncate_text(text, 10) == expected
