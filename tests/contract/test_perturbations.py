import pytest

from helpers.samples import build_sample, mark_class
from support import create_unrelated_posts
from unshortcut.core.text import extract_numbers, remove_links
from unshortcut.perturbations.base import PERTURBATIONS


@pytest.mark.parametrize("attack", PERTURBATIONS.list_names())
def test_perturbations_are_deterministic_order_independent_and_keep_numbers(attack):
    sample = build_sample(mark_class(create_unrelated_posts()[:80], "real", "(Newsline) - {} #harbour"))
    texts = sample.dataset.texts
    perturbations = PERTURBATIONS.get(attack)(sample)
    assert len({perturbation.name for perturbation in perturbations}) == len(perturbations) > 0
    for perturbation, rebuilt in zip(perturbations, PERTURBATIONS.get(attack)(sample), strict=True):
        rewrites = perturbation.apply(texts, sample.labels, None)
        assert rewrites == rebuilt.apply(texts[::-1], sample.labels[::-1], None)[::-1]
        assert perturbation.description and any(rewrite.kept for rewrite in rewrites)
        for text, rewrite in zip(texts, rewrites, strict=True):
            assert rewrite.kept == (rewrite.text != text)
            if perturbation.preserves_claim:
                assert extract_numbers(remove_links(text)) <= extract_numbers(rewrite.text)
