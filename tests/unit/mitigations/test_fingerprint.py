import numpy as np
import pandas as pd

from unshortcut.core.dataset import TEST, TRAIN, VALIDATION, Dataset
from unshortcut.mitigations.fingerprint import compute_training_fingerprint, is_training_data

TEXTS = ["Bees count.", "Owls swim.", "Cats fly.", "Ants sing."]


def create_dataset(texts, parts=None):
    return Dataset("posts", [""] * len(texts), texts, np.zeros(len(texts), int), pd.DataFrame(), parts=parts)


def test_the_training_data_is_recognised_after_reordering_and_reformatting():
    fingerprint = compute_training_fingerprint(create_dataset(TEXTS))
    assert is_training_data(fingerprint, create_dataset([" ants  sing.", *TEXTS[::-1]]))
    assert not is_training_data(fingerprint, create_dataset(["Eels walk.", "Bats knit."]))
    assert not is_training_data(None, create_dataset(TEXTS))


def test_the_training_parts_are_recognised_and_the_test_part_is_not():
    fingerprint = compute_training_fingerprint(
        create_dataset(TEXTS, np.array([TRAIN, TRAIN, VALIDATION, TEST]))
    )
    assert all(is_training_data(fingerprint, create_dataset(TEXTS[:count])) for count in (2, 3, 4))
    assert not is_training_data(fingerprint, create_dataset(TEXTS[3:]))
