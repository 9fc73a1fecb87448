import json

import numpy as np
import pandas as pd
import pytest

import unshortcut
from support import (
    DEMO,
    LIGHT,
    add_style_columns,
    create_unrelated_posts,
    get_single_record,
    run_command,
)
from unshortcut import InputError


def test_words_that_only_correlate_with_length_are_not_flagged():
    rng = np.random.default_rng(0)
    is_fake = np.arange(600) % 2 == 0
    words = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 7)) for _ in range(3000)]
    frequencies = 1 / np.arange(20, 3020)
    lengths = np.exp(rng.normal(np.where(is_fake, 3, 4.2), 0.6)).astype(int) + 3
    texts = [" ".join(rng.choice(words, length, p=frequencies / frequencies.sum())) for length in lengths]
    marks = np.where(rng.random(600) < np.where(is_fake, 0.4, 0.02), " exclusive", "")
    frame = pd.DataFrame({"text": np.char.add(texts, marks), "label": np.where(is_fake, "fake", "real")})
    cues = unshortcut.audit(frame, **LIGHT | {"detectors": "none"}).cues
    assert set(cues.name[cues.flagged]) == {"length", "word:exclusive"}


def test_unrelated_labels_flag_nothing_and_score_chance():
    result = unshortcut.audit(
        create_unrelated_posts(), llm="none", detectors="minilm", rows=80, progress=False, fail_on_cue=True
    )
    assert set(result.cues.name) >= {"sentiment", "style", "topic", "perplexity"}
    assert not result.cues.flagged.any()
    assert not result.failures
    standard = get_single_record(result.summary["scores"], setting="standard")
    assert standard["low"] < 0.5 < standard["high"]


def test_same_seed_gives_same_scores(posts, tmp_path):
    options = LIGHT | {"detectors": "minilm"}
    first, repeated, other = (
        unshortcut.audit(posts[:100], cache=tmp_path / name, seed=seed, **options)
        for name, seed in (("a", 1), ("b", 1), ("b", 2))
    )
    assert first.summary["scores"] == repeated.summary["scores"]
    assert first.predictions.equals(repeated.predictions)
    assert not first.predictions.equals(other.predictions)


def test_published_tone_columns_take_bert_below_twenty_per_cent(data):
    result = unshortcut.audit(
        data / "restyled/twitter15.jsonl",
        ready="tone=formal,informal",
        shortcuts="none",
        detectors="bert",
        mitigations="none",
        rows=100,
        progress=False,
    )
    assert get_single_record(result.summary["scores"], pairing="mean")["high"] < 0.2


def test_other_languages_skip_english_only_models(data):
    summary = unshortcut.audit(
        data / "spanish_fakenews/train.xlsx", detectors="tfidf", progress=False
    ).summary
    assert "not in English" in summary["skipped"]["tone attack"]
    assert "not in English" in summary["skipped"]["sentiment indicator"]
    assert get_single_record(summary["cues"], name="column:Source")["flagged"]


def test_every_analysis_runs(posts, tmp_path):
    reviews = pd.DataFrame(
        {
            "text": [
                f"{opening} {text}"
                for text in posts.text[:20]
                for opening in ("Sadly, awful.", "Great news!")
            ],
            "stars": [1, 5] * 20,
        }
    )
    reviews.to_csv(tmp_path / "reviews.csv", index=False)
    options = LIGHT | {
        "detectors": "minilm",
        "ready": "sentiment=positive,negative",
        "analyses": "all",
        "sentiment_set": tmp_path / "reviews.csv",
    }
    analyses = unshortcut.audit(add_style_columns(posts[:100]), tmp_path / "run", **options).summary[
        "analyses"
    ]
    assert analyses["curves"][-1]["loss"] < analyses["curves"][0]["loss"]
    assert analyses["alpha"][0]["accuracy"] < 0.3 < 0.7 < analyses["alpha"][-1]["accuracy"]
    assert get_single_record(analyses["transfer"], value="trained under the attack")["accuracy"] > 0.7
    assert 0.3 < get_single_record(analyses["same-style"], value="positive")["accuracy"] < 0.8
    fidelity = get_single_record(analyses["fidelity"], style="positive")
    assert fidelity["rouge_l"] > fidelity["rouge_l_shuffled"] + 0.4
    assert fidelity["bert_score"] > fidelity["bert_score_shuffled"] + 0.3
    assert get_single_record(analyses["sentiment-shift"], style="negative")["negative"] > 0.8

    sheet, key = (pd.read_csv(tmp_path / f"run/rating_{name}.csv") for name in ("sheet", "key"))
    assert "truth" not in sheet
    sheet.assign(answer=key.truth.str.upper()).to_csv(tmp_path / "correct.csv", index=False)
    sheet.assign(answer="unsure").to_csv(tmp_path / "unsure.csv", index=False)
    agreement = unshortcut.ratings(tmp_path / "run", [tmp_path / "correct.csv", tmp_path / "unsure.csv"])
    assert agreement.cohen.tolist() == [1, 0, 1, 0]
    assert "Fleiss" in (tmp_path / "run/report.html").read_text()
    (tmp_path / "correct.csv").replace(tmp_path / "run/rating_sheet.csv")
    with pytest.raises(InputError, match="rating_sheet"):
        unshortcut.audit(posts, tmp_path / "run", **LIGHT)


def test_command_writes_the_documented_summary_and_fails_the_gate(tmp_path):
    flags = ["--llm", "none", "--shortcuts", "none", "--detectors", "tfidf", "--out", tmp_path / "run"]
    process = run_command("audit", DEMO, *flags, "--fail-on-cue", "--no-examples")
    assert process.returncode == 1
    assert "exclamation marks" in process.stdout
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["format"] == 1
    assert summary["data"] == json.loads(run_command("inspect", DEMO, "--json").stdout)
    assert summary["cues"][0].keys() >= {"name", "example", "flagged", "p_adjusted", "accuracy"}
    for score in summary["scores"]:
        assert score.keys() >= {
            "setting",
            "shortcut",
            "detector",
            "mitigation",
            "status",
            "accuracy",
            "low",
            "high",
            "n_fake",
            "n_real",
            "ece",
            "pairing",
        }
    saved = "".join(path.read_text() for path in (tmp_path / "run").iterdir())
    assert not any(text[:25] in saved for text in pd.read_csv(DEMO).text)
    failed = run_command("audit", tmp_path / "absent.csv", *flags)
    assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)
