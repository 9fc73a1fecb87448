from unshortcut.evaluation.excerpts import MAX_EXCERPT_WORDS, excerpt_difference

WORDS = [f"word{index}x" for index in range(500)]
ARTICLE = " ".join(WORDS)


def test_short_texts_are_kept_whole():
    assert excerpt_difference("A  claim.", "A claim!") == ("A  claim.", "A claim!")


def test_an_edit_at_the_end_of_an_article_is_in_the_excerpt():
    original, variant = excerpt_difference(ARTICLE, f"{ARTICLE} #share")
    assert original.startswith("… ")
    assert variant == f"{original} #share"


def test_an_edit_at_the_start_is_the_only_difference():
    original, variant = excerpt_difference(ARTICLE, f"(Wire) - {ARTICLE}")
    assert original.endswith(" …")
    assert variant == f"(Wire) - {original}"


def test_a_long_difference_is_truncated_between_words():
    original, _ = excerpt_difference(ARTICLE, ARTICLE.upper())
    assert original.split() == [*WORDS[:MAX_EXCERPT_WORDS], "…"]
