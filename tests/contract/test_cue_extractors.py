"""What every entry of the `cues` registry must do."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unshortcut
from support import DEMO
from unshortcut.cues.cue import CUE_EXTRACTORS


@pytest.fixture(params=CUE_EXTRACTORS.list_names())
def extract_cues(request):
    return CUE_EXTRACTORS.get(request.param)


@pytest.fixture(scope="module")
def dataset():
    frame = pd.read_csv(DEMO)[:60]
    frame.loc[:3, "text"] = ["?", "据报道", "https://t.co/x", "word " * 3000]
    return unshortcut.inspect(frame.assign(desk=["blog", "wire", ""] * 20))


def test_cues_have_distinct_names_and_a_valid_level_for_every_row(extract_cues, dataset):
    cues = list(extract_cues(dataset))
    assert 0 < len(cues) == len({cue.name for cue in cues})
    for cue in cues:
        assert cue.codes.shape == (len(dataset),)
        assert np.isin(cue.codes, range(len(cue.levels))).all()
        assert cue.sides is None or len(cue.sides) == len(cue.levels)


def test_cues_depend_on_neither_the_labels_nor_the_row_order(extract_cues, dataset):
    rng = np.random.default_rng(0)
    order = rng.permutation(len(dataset))
    shuffled = replace(dataset.select_rows(order), labels=rng.permutation(dataset.labels))
    for cue, shuffled_cue in zip(extract_cues(dataset), extract_cues(shuffled), strict=True):
        assert (cue.codes[order] == shuffled_cue.codes).all()
