from support import restyle_text
from unshortcut.perturbations.style_shift import detect_style_shift


def test_consistent_change_is_detected(posts):
    texts = posts.text[:40].tolist()
    assert detect_style_shift(texts, {"formal": [restyle_text(text, "formal") for text in texts]}).detected


def test_unrelated_or_absent_change_is_not_detected(posts):
    texts = posts.text.sample(80, random_state=0).tolist()
    assert not detect_style_shift(texts[:40], {"other": texts[40:]}).detected
    assert detect_style_shift(texts, {"first": texts, "second": texts}).separation == 0.5
