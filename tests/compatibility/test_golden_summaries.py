"""The results of 0.4.2 are reproduced, and its summaries still render."""

import json
import shutil
from pathlib import Path

import pytest

import unshortcut
from helpers import golden
from support import get_single_record

GOLDEN_DIRECTORY = Path(__file__).parent.parent / "fixtures" / "golden"
SCORE_KEY = ("setting", "shortcut", "detector", "mitigation", "pairing")
#: Intervals are absent: they are now wider where a class has few errors.
PINNED_METRICS = ("status", "accuracy", "n_fake", "n_real", "ece", "macro_f1", "auc", "recall", "precision")


def read_golden(command):
    return json.loads((GOLDEN_DIRECTORY / command / "summary.json").read_text(encoding="utf-8"))


def select_keys(record, keys):
    return {key: record.get(key) for key in keys}


@pytest.mark.parametrize("command", ["audit", "stress", "study"])
def test_the_pinned_results_are_unchanged(command, tmp_path):
    expected = read_golden(command)
    actual = (
        golden.run_study(tmp_path) if command == "study" else getattr(golden, f"run_{command}")()
    ).summary
    assert expected.keys() <= actual.keys()
    assert select_keys(actual, ["data", "verdict"]) == select_keys(expected, ["data", "verdict"])
    for score in expected["scores"]:
        actual_score = get_single_record(actual["scores"], **select_keys(score, SCORE_KEY))
        assert select_keys(actual_score, PINNED_METRICS) == pytest.approx(
            select_keys(score, PINNED_METRICS), abs=1e-6
        )
    for cue in expected["cues"]:
        if cue["kind"] == "shape" or cue["name"] == "word:(newswire)":
            actual_cue = get_single_record(actual["cues"], name=cue["name"])
            keys = ("flagged", "accuracy", "p_adjusted")
            assert select_keys(actual_cue, keys) == pytest.approx(select_keys(cue, keys))


@pytest.mark.parametrize("format_name", ["html", "md", "latex", "junit", "summary"])
@pytest.mark.parametrize("command", ["audit", "stress", "study"])
def test_a_summary_of_0_4_2_opens_whole_and_renders(command, format_name, tmp_path):
    run_directory = shutil.copytree(GOLDEN_DIRECTORY / command, tmp_path / "run")
    assert unshortcut.report(run_directory, format_name).summary == read_golden(command)
    assert len(list(run_directory.iterdir())) > 2
