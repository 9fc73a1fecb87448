import numpy as np
from hypothesis import given, strategies

from unshortcut.mitigations.explanation import MAX_SEGMENTS, explain_score, split_segments


def score_keywords(texts):
    return np.array(
        [0.4 + 0.3 * ("hoax" in text) + 0.1 * ("secret" in text) - 0.2 * ("study" in text) for text in texts]
    )


def explain_text(text, is_fake):
    return explain_score(text, score_keywords([text])[0], is_fake, score_keywords)


def test_the_words_that_support_the_prediction_are_named_by_effect():
    text = "A secret study of the hoax shows a hoax"
    assert explain_text(text, is_fake=True) == "“hoax” (+0.3); “secret” (+0.1)"
    assert explain_text(text, is_fake=False) == "“study” (-0.2)"


def test_a_long_text_is_explained_by_sentence():
    text = " ".join(f"Report number {number} came in today." for number in range(20)) + " It is all a hoax."
    assert explain_text(text, is_fake=True) == "“It is all a hoax.” (+0.3)"


@given(strategies.text("ab .。语\n", max_size=600))
def test_segments_are_bounded_and_cover_the_text(text):
    segments = split_segments(text.strip())
    assert len(segments) <= MAX_SEGMENTS
    assert "".join(segments) == text.strip()
