import json
import re

import pandas as pd
import pytest
from junitparser import JUnitXml

import unshortcut
from helpers.audits import run_study
from support import DEMO, add_style_columns, create_planted_posts, get_single_record
from unshortcut import InputError
from unshortcut.core.run import read_summary, serialize_summary

TONE = 'ready = "tone=formal,informal"'
EXCLAMATION_DETECTOR = "helpers.audits:ExclamationDetector"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three datasets, of which one has no attack and one has no mitigation."""
    directory = tmp_path_factory.mktemp("study")
    frame = add_style_columns(pd.read_csv(DEMO))
    mitigated = frame.assign(formal_then_neutral=frame.text, informal_then_neutral=frame.text)
    frames = {
        "first": (mitigated[:60], TONE),
        "second": (frame[60:120], TONE),
        "third": (frame[120:180][["text", "label"]], 'attacks = "none"'),
    }
    settings = f'detectors = ["tfidf", "{EXCLAMATION_DETECTOR}"]\nshortcuts = "none"'
    return run_study(directory, settings, frames, directory / "run")


@pytest.mark.parametrize("file_name", ["table_02.csv", "table_03.csv", "table_15.csv", "table_19.csv"])
def test_every_change_follows_from_the_two_rows_above_it(study, file_name):
    table = pd.read_csv(study.folder / file_name)
    values = table.iloc[:, 3::3].to_numpy()
    change_indices = table.index[table.eq("Change").any(axis=1)]
    assert len(change_indices) > 0
    for index in change_indices:
        assert values[index] == pytest.approx(values[index - 1] - values[index - 2])


def test_injection_table_averages_the_datasets_that_ran_the_attack(study):
    table = pd.read_csv(study.folder / "table_02.csv")
    assert list(table.columns[3::3]) == ["tfidf", EXCLAMATION_DETECTOR]
    assert table.n.tolist() == [3, 2, 2, 2]
    baselines = study.scores.query("setting == 'standard' and shortcut == 'tone' and detector == 'tfidf'")
    assert table.tfidf[1] == pytest.approx(100 * baselines.accuracy.mean(), abs=0.051)
    assert table.tfidf.between(table["tfidf low"], table["tfidf high"]).all()
    assert (table["tfidf low"] < table["tfidf high"]).all()


def test_fragment_has_a_caption_a_label_and_the_best_score_in_bold(study):
    fragment = (study.folder / "table_02.tex").read_text()
    assert r"\caption{Injected shortcuts." in fragment
    assert r"\label{tab:table_02}" in fragment
    assert r"\documentclass" not in fragment
    attacked = pd.read_csv(study.folder / "table_02.csv").iloc[2, 3::3]
    (line,) = [line for line in fragment.splitlines() if "Attacked" in line]
    assert re.findall(r"\\textbf\{(.+?)\}", line) == [f"{attacked.max():.1f}"]


def test_figures_are_written_as_pdf_and_svg(study):
    assert (study.folder / "figure_10.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (study.folder / "figure_09_first.svg").read_text()


def test_methods_paragraph_states_the_settings(study):
    paragraph = (study.folder / "methods.tex").read_text()
    for phrase in (
        "first (",
        "tfidf and",
        "on 60 rows",
        "injected shortcuts (tone)",
        "Mitigations (neutral)",
    ):
        assert phrase in paragraph
    assert "intrinsic" not in paragraph


def test_junit_report_has_the_cue_checks_of_each_dataset(study):
    unshortcut.report(study.folder, "junit")
    (suite,) = JUnitXml.fromfile(str(study.folder / "junit.xml"))
    assert {case.name.partition(":")[0] for case in suite} == {"first", "second", "third"}


def test_failure_under_one_seed_gives_the_score_its_reason(tmp_path):
    settings = 'detectors = "helpers.audits:FirstSeedDetector"\nshortcuts = "none"\nseeds = [0, 1]'
    (score,) = run_study(
        tmp_path, settings, {"planted": (create_planted_posts(), 'attacks = "none"')}
    ).typed_summary.scores
    assert score.status.startswith("failed: ValueError")


def test_stored_summary_round_trips(study):
    stored = json.loads((study.folder / "summary.json").read_text())
    assert "scores" not in stored["datasets"]["first"]
    assert {cue["dataset"] for cue in stored["cues"]} == {"first", "second", "third"}
    assert serialize_summary(read_summary(study.folder)) == stored


def test_seeds_add_the_variance_of_training_to_intervals(posts, tmp_path):
    settings = 'detectors = "helpers.audits:SeedDependentDetector"\nshortcuts = "none"\n' + TONE
    frame = add_style_columns(posts[:100])
    frames = {"single": (frame, ""), "repeated": (frame, "seeds = [0, 1, 2]")}
    result = run_study(tmp_path, settings, frames)
    single, repeated = (
        get_single_record(result.summary["scores"], dataset=name, shortcut="none") for name in frames
    )
    accuracy = single["accuracy"]
    assert repeated["seed_accuracies"] == pytest.approx([accuracy, 1 - accuracy, 1 - accuracy])
    assert repeated["accuracy"] == pytest.approx((2 - accuracy) / 3)
    assert repeated["high"] - repeated["low"] > 2 * (single["high"] - single["low"])
    assert repeated["n_fake"] == single["n_fake"]
    assert set(result.predictions.query("dataset == 'repeated'").seed) == {0, 1, 2}
    assert run_study(tmp_path, settings, frames, dry_run=True).fits == 5 * (1 + 1 + 2) * (1 + 3)


def test_seeds_repeat_no_llm_call(posts, tmp_path, server_without_faithfulness_check):
    server = server_without_faithfulness_check
    settings = (
        'detectors = "tfidf"\nshortcuts = "none"\nattacks = "tone"\nmitigations = "none"\nseeds = [4, 5]'
    )
    run_study(
        tmp_path, settings, {"posts": (posts, "")}, sample=20, cache=tmp_path / "cache", **server.options
    )
    assert len(server.requests) == 20 * 2


@pytest.mark.parametrize(
    "setting", ["seeds = []", "seeds = [1, 1]", "seeds = [-1]", "seeds = 3", "seads = [1]"]
)
def test_invalid_setting_is_named(posts, tmp_path, setting):
    with pytest.raises(InputError, match=setting.split()[0]):
        run_study(tmp_path, setting, {"posts": (posts, "")})


def test_study_without_datasets_is_rejected(tmp_path):
    (tmp_path / "grid.toml").write_text('detectors = "tfidf"')
    with pytest.raises(InputError, match="names no dataset"):
        unshortcut.study(tmp_path / "grid.toml")
