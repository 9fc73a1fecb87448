import numpy as np
import pytest

from helpers.samples import build_sample, mark_class
from support import create_unrelated_posts
from unshortcut.perturbations.cue_edits import build_cue_edits, build_view_edits


def build_marked_sample(template):
    return build_sample(mark_class(create_unrelated_posts()[:100], "real", template))


def apply_edit(edits, name, texts, labels):
    (edit,) = [edit for edit in edits if edit.name == name]
    return [rewrite.text for rewrite in edit.apply(texts, np.array(labels), None)]


@pytest.mark.parametrize(
    ("template", "name", "marker"),
    [
        ("OSLO (Newsline) - {}", "(Newsline)", "(Newsline)"),
        ("{} https://example.org/a1", "links", "https://example.org/"),
        ("{} #harbour", "hashtags", "#harbour"),
        ("{} @harbour", "mentions", "@harbour"),
        ("{} 🌊", "emoji", "🌊"),
    ],
)
def test_a_cue_moves_to_the_other_class_and_views_toggle_it(template, name, marker):
    sample = build_marked_sample(template)
    plain = "The ferry is late."
    texts = [template.format(plain), plain]
    real, fake = apply_edit(build_cue_edits(sample), name, texts, [0, 1])
    assert real == plain
    assert marker in fake and plain in fake
    assert apply_edit(build_cue_edits(sample), name, texts, [1, 0]) == texts
    assert apply_edit(build_view_edits(sample), name, texts, [1, 0]) == [real, fake]


def test_a_hashtag_inside_a_sentence_keeps_its_word():
    edits = build_cue_edits(build_marked_sample("{} #harbour"))
    assert apply_edit(edits, "hashtags", ["No ferry in #Oslo today. #news"], [0]) == [
        "No ferry in Oslo today."
    ]


def test_a_hashtag_that_judges_the_claim_is_never_inserted():
    edits = build_cue_edits(build_marked_sample("{} #Confirmed #harbour"))
    (edited,) = apply_edit(edits, "hashtags", ["The ferry is late."], [1])
    assert "#harbour" in edited and "#Confirmed" not in edited


def test_deleting_a_content_word_is_only_a_sensitivity_test():
    edits = build_cue_edits(build_marked_sample("Reportedly, {}"))
    assert {edit.preserves_claim for edit in edits if "reportedly" in edit.name} == {False}


def test_length_is_moved_by_padding_and_never_by_truncation():
    posts = create_unrelated_posts()[:100]
    posts.loc[posts.label == "real", "text"] += " " + posts.text.str[::-1]
    long_text = "The ferry is late. " * 20
    padded, unchanged = apply_edit(
        build_cue_edits(build_sample(posts)), "length", ["It sank.", long_text], [1, 0]
    )
    assert padded.startswith("It sank. ") and len(padded.split()) > 20
    assert unchanged == long_text
