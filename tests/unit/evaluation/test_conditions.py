import numpy as np
import pytest

import unshortcut
from helpers.samples import build_sample
from support import add_style_columns
from unshortcut.evaluation import conditions
from unshortcut.evaluation.folds import Sample
from unshortcut.evaluation.near_duplicates import find_near_duplicates


@pytest.mark.parametrize("seed", range(3))
def test_intrinsic_split_opposes_cue_and_label_and_control_matches_its_size(posts, seed):
    sides = posts.text.str.contains("!").to_numpy().astype(int)
    built = conditions.build_intrinsic_conditions(
        build_sample(posts, seed), "mark", sides, ("without", "with")
    )
    control, intrinsic, *_ = built
    assert intrinsic.pairing == "with"
    for control_split, split in zip(control.splits, intrinsic.splits, strict=True):
        test = split.tests["test"]
        assert (sides[split.train.rows] == split.train.labels).all()
        assert (sides[test.rows] != test.labels).all()
        assert set(test.labels) == {0, 1}
        assert control_split.tests["test"].rows.tolist() == test.rows.tolist()
        assert np.bincount(control_split.train.labels).tolist() == np.bincount(split.train.labels).tolist()
        assert (sides[control_split.train.rows] != control_split.train.labels).any()
        assert not set(control_split.train.rows) & set(test.rows)


def test_condition_without_one_label_is_skipped(posts):
    sample = build_sample(posts)
    built = conditions.build_intrinsic_conditions(sample, "label", sample.labels, ("a", "b"))
    assert [condition.skip_reason[:12] for condition in built] == ["too few rows"] * 4


def test_injection_swaps_styles_in_the_first_test_only(posts):
    frame = add_style_columns(posts)
    variants = {style: frame[style].tolist() for style in ("formal", "informal", "positive")}
    kept = np.ones(len(posts), bool)
    built = list(conditions.build_injected_conditions(build_sample(posts), "mixed", kept, variants))
    assert len(built) == 6
    split = built[0].splits[0]
    for part, formal_label in (
        (split.train, 1),
        (split.validation, 1),
        (split.tests["unswapped"], 1),
        (split.tests["swapped"], 0),
    ):
        is_formal = [text.startswith("It is hereby") for text in part.texts]
        assert is_formal == (part.labels == formal_label).tolist()


def test_user_split_is_kept(posts):
    dataset = unshortcut.inspect(posts.assign(part=["Train"] * 200 + ["test"] * 100), split="part")
    sample = Sample.from_dataset(dataset, find_near_duplicates(dataset.texts), 0)
    splits = conditions.build_standard_condition(sample).splits
    assert len({split.seed for split in splits}) == 5
    for split in splits:
        assert split.tests["test"].rows.tolist() == list(range(200, 300))
        assert sorted([*split.train.rows, *split.validation.rows]) == list(range(200))
