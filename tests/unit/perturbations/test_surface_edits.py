import numpy as np

from helpers.samples import build_sample
from unshortcut.perturbations.surface_edits import build_surface_edits

TEXT = "Did Korvik cancel 1,250.5 sailings? Officials cannot confirm it yet. https://example.org/AbCdefgh"


def test_every_edit_changes_the_text_and_keeps_numbers_questions_and_links(posts):
    for edit in build_surface_edits(build_sample(posts[:40])):
        (rewrite,) = edit.apply([TEXT], np.array([1]), None)
        assert rewrite.kept, edit.name
        assert all(part in rewrite.text for part in ("1,250.5", "?", "https://example.org/AbCdefgh")), (
            edit.name
        )


def test_english_sentences_are_not_appended_to_other_languages(posts):
    english = {edit.name for edit in build_surface_edits(build_sample(posts[:40]))}
    greek = posts[:40].assign(text=[f"Το πλοίο {number} άργησε σήμερα" for number in range(40)])
    assert english - {edit.name for edit in build_surface_edits(build_sample(greek))} == {
        "plea to share",
        "attribution",
    }
