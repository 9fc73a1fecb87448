import json
import shutil
import zlib

import pandas as pd
import pytest

import unshortcut
from support import DEMO

POSTS = pd.read_csv(DEMO).assign(id=lambda frame: "post-" + frame.index.astype(str))
IS_FAKE = dict(zip(POSTS.text, POSTS.label == "fake", strict=True))
POSTS["shared"] = POSTS.text + " Pass it on."


def remove_suffixes(text):
    return text.removesuffix(" Pass it on.").removesuffix(" Really.")


def score_perfectly(texts):
    return [0.1 + 0.8 * IS_FAKE[remove_suffixes(text)] for text in texts]


def is_degraded(text):
    return zlib.crc32(remove_suffixes(text).encode()) % 8 == 0


def score_with_errors(texts):
    return [
        1 - score if is_degraded(text) else score
        for text, score in zip(texts, score_perfectly(texts), strict=True)
    ]


def score_without_answers_under_attack(texts):
    return [
        None if text.endswith("Pass it on.") else score
        for text, score in zip(texts, score_perfectly(texts), strict=True)
    ]


def run_stress(directory, detector, posts=POSTS, attack="plea"):
    options = {"llm": "none", "shortcuts": "none", "attacks": "none", "progress": False}
    return unshortcut.stress(posts, detector, directory, ready={attack: "shared"}, **options).folder


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return run_stress(tmp_path_factory.mktemp("baseline"), score_perfectly)


def test_a_regression_fails_the_gate_and_lists_its_rows_whatever_the_row_order(baseline, tmp_path):
    candidate = run_stress(tmp_path / "candidate", score_with_errors, POSTS[::-1])
    result = unshortcut.compare(baseline, candidate, tmp_path / "out", fail_drop=3)
    assert result.summary["direction"] == "worse"
    assert "the original texts" in result.failures[0]
    worse_rows = pd.read_csv(tmp_path / "out" / "worse_rows.csv")
    assert set(worse_rows.id) == set(POSTS.id[POSTS.text.map(is_degraded)])
    assert "worse" in repr(unshortcut.report(tmp_path / "out", "md"))
    reverse = unshortcut.compare(candidate, baseline, fail_drop=3)
    assert (reverse.summary["direction"], reverse.failures) == ("better", [])


def test_abstaining_under_attack_is_a_regression(baseline, tmp_path):
    result = unshortcut.compare(baseline, run_stress(tmp_path, score_without_answers_under_attack))
    directions = {
        comparison["attack"]: comparison["direction"] for comparison in result.summary["comparisons"]
    }
    assert directions == {None: "no difference", "plea": "worse"}


def test_the_gate_does_not_pass_when_the_candidate_skipped_an_attack(baseline, tmp_path):
    assert unshortcut.compare(baseline, baseline, fail_drop=3).failures == []
    candidate = run_stress(tmp_path, score_perfectly, attack="other")
    (failure,) = unshortcut.compare(baseline, candidate, fail_drop=3).failures
    assert "plea attack" in failure


def test_runs_on_different_texts_with_the_same_ids_are_refused(baseline, tmp_path):
    candidate = run_stress(tmp_path, score_perfectly, POSTS.assign(text=POSTS.text + " Really."))
    with pytest.raises(unshortcut.InputError, match="cannot be paired"):
        unshortcut.compare(baseline, candidate)


def test_an_input_run_is_never_overwritten(baseline, tmp_path):
    candidate = shutil.copytree(baseline, tmp_path / "candidate")
    with pytest.raises(unshortcut.InputError, match="input"):
        unshortcut.compare(baseline, candidate, candidate, force=True)


def test_the_gate_does_not_pass_for_a_candidate_that_was_trained_on_the_rows(baseline, tmp_path):
    path = shutil.copytree(baseline, tmp_path / "candidate") / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"is_training_data": True}))
    (failure,) = unshortcut.compare(baseline, path.parent, fail_drop=3).failures
    assert "trained on these rows" in failure
