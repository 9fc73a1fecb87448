import pytest

from unshortcut.perturbations.rewriting.replies import strip_boilerplate

SOURCE = "The mayor opened a new bridge on Friday."


@pytest.mark.parametrize(
    "completion_text",
    [
        "Sure! Here is the rewritten text:\n\nIt opened.",
        '"It opened."',
        "<think>hm</think>It opened.",
        "hm</think>\nIt opened.",
        "It opened.\n\nNote: I kept the facts.",
        "**Formal version:** It opened.",
    ],
)
def test_boilerplate_is_removed(completion_text):
    assert strip_boilerplate(completion_text, SOURCE) == "It opened."


def test_content_that_resembles_boilerplate_is_preserved():
    assert strip_boilerplate("Here's the thing: it opened.", SOURCE) == "Here's the thing: it opened."
    rewrite = "Here is a summary: taxes rose."
    assert strip_boilerplate(rewrite, "Here's a summary: taxes went up.") == rewrite
