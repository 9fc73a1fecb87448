import pytest

from unshortcut.perturbations.fidelity import compute_commonness, compute_rouge_l, derange_texts


def test_rouge_l_is_the_f1_of_the_longest_common_subsequence():
    assert compute_rouge_l(["The cat sat down"], ["the big cat ran down fast"]) == pytest.approx(0.6)


def test_commonness_ranks_frequent_words_above_rare_ones():
    frequent = compute_commonness(["the man is here"])
    rare = compute_commonness(["perspicacious xqzzy interlocutor"])
    assert frequent.mean > rare.mean + 3
    assert rare.unknown_fraction == pytest.approx(1 / 3)
    assert sum(fraction for _, fraction in frequent.histogram) == 1


@pytest.mark.parametrize("count", [2, 3, 50])
def test_derangement_moves_every_text(count):
    texts = list(map(str, range(count)))
    deranged = derange_texts(texts)
    assert sorted(deranged) == sorted(texts)
    assert not any(map(str.__eq__, texts, deranged))
