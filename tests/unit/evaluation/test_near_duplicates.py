import numpy as np

from unshortcut.evaluation.near_duplicates import find_near_duplicates


def test_different_texts_are_not_near_duplicates(posts):
    assert len(set(find_near_duplicates(posts.text.tolist()).clusters)) > 280


def test_case_links_and_a_prefix_do_not_hide_a_duplicate(posts):
    texts = posts.text.tolist()
    clusters = find_near_duplicates([*texts, f"RT: {texts[7].upper()} https://t.co/abc"]).clusters
    assert clusters[-1] == clusters[7]


def test_a_template_does_not_make_one_cluster():
    texts = [
        f"The health ministry confirmed that the district reported {count} new cases today"
        for count in range(300)
    ]
    assert np.bincount(find_near_duplicates(texts).clusters).max() <= 100
