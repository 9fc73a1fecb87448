"""`harden` and `predict` on an encoder with random weights, where the word features carry the signal."""

import json
import shutil

import pandas as pd
import pytest
import yaml

import unshortcut
from helpers.hardening_data import TINY_FAKE_WORD, TINY_REAL_WORD, create_tiny_posts
from helpers.tiny_models import save_tiny_bert
from support import DEMO, add_style_columns, get_single_record
from unshortcut import InputError
from unshortcut.mitigations.fingerprint import is_training_data
from unshortcut.mitigations.saved import SavedModel

OPTIONS = {"ready": "tone=formal,informal", "shortcuts": "none", "progress": False}
NEW_TEXTS = [f"the {TINY_FAKE_WORD}", f"the {TINY_REAL_WORD}"]


@pytest.fixture(scope="module")
def training_posts():
    return add_style_columns(create_tiny_posts(pd.read_csv(DEMO))).rename(columns={"text": "claim"})


@pytest.fixture(scope="module")
def model(tmp_path_factory, training_posts, tiny_encoder):
    directory = tmp_path_factory.mktemp("hardened") / "model"
    unshortcut.harden(training_posts, directory, text="claim", encoder=tiny_encoder, **OPTIONS)
    return directory


def predict_rows(model, **options):
    return unshortcut.predict(model, pd.DataFrame({"claim": NEW_TEXTS}), progress=False, **options)


def test_precomputed_rewrites_are_views_and_need_no_llm(model):
    summary = unshortcut.report(model).summary
    assert summary["model"]["viewed"] == summary["model"]["rows"] == 40
    assert summary["rewrites"] == []
    assert get_single_record(summary["scores"], shortcut="restyled", mitigation="harden")["accuracy"] > 0.8


def test_the_card_has_hub_metadata_and_a_usage_example_that_runs(model):
    _, front_matter, body = (model / "README.md").read_text(encoding="utf-8").split("---\n", 2)
    assert yaml.safe_load(front_matter)["pipeline_tag"] == "text-classification"
    assert "the encoder reads its first 192 tokens" in body
    variables = {}
    exec(
        body.split("```python")[1].strip("`\n").replace("path/to/this/directory", model.as_posix()), variables
    )
    assert variables["p_fake"].shape == (1,)


def test_the_directory_holds_none_of_the_texts(model, training_posts):
    assert {path.suffix for path in model.iterdir()} == {".json", ".safetensors", ".md", ".html"}
    content = b"".join(path.read_bytes() for path in model.iterdir())
    assert not any(text[:25].encode() in content for text in training_posts.claim)


def test_predict_scores_the_column_that_the_model_was_trained_on_and_says_so(model, caplog):
    caplog.set_level("INFO", "unshortcut.output")
    rows = pd.DataFrame({"text": [f"a long note on the {TINY_REAL_WORD}"] * 2, "claim": NEW_TEXTS})
    assert unshortcut.predict(model, rows, progress=False).prediction.tolist() == ["fake", "real"]
    assert "claim" in caplog.text
    assert unshortcut.predict(model, rows, text="text", progress=False).prediction.tolist() == [
        "real",
        "real",
    ]


def test_predict_leaves_cells_unchanged_and_rows_without_text_empty(model, tmp_path):
    content = f',claim,note\r\n007,{NEW_TEXTS[0]},"a\r\nb \ue001"\r\n1.50,,c\r\n'
    (tmp_path / "new.csv").write_bytes(content.encode())
    for explain in (False, True):  # the second run replaces the first one's result
        unshortcut.predict(model, tmp_path / "new.csv", tmp_path / "out.csv", explain=explain, progress=False)
    cells = (
        pd.read_csv(tmp_path / "out.csv", header=None, dtype=str, keep_default_na=False).to_numpy().tolist()
    )
    assert cells[0] == ["", "claim", "note", "explanation", "unlike_training", "p_fake", "prediction"]
    assert cells[1][:3] == ["007", NEW_TEXTS[0], "a\r\nb \ue001"]
    assert cells[1][3].startswith(f"“{TINY_FAKE_WORD}” (+")
    assert cells[2] == ["1.50", "", "c", "", "", "", ""]


def test_the_end_of_a_long_text_is_read(model):
    padding = "the " * 600
    p_fake = unshortcut.load(model).predict_proba([padding + TINY_FAKE_WORD, padding + TINY_REAL_WORD])[:, 1]
    assert p_fake[0] > p_fake[1] + 0.5


def test_an_empty_text_gets_the_prevalence_and_is_not_flagged(model):
    detector = unshortcut.load(model)
    assert detector.predict_proba([""])[0, 1] == 0.5
    assert detector.predict([""]).tolist() == [0]
    assert detector.is_unlike_training([""]).all()


def test_a_moved_encoder_can_be_named_and_a_changed_one_is_refused(training_posts, tiny_encoder, tmp_path):
    original = shutil.copytree(tiny_encoder, tmp_path / "original")
    detector = unshortcut.HardenedDetector(encoder=original, llm="none", mitigations="none")
    model = detector.fit(training_posts.claim, training_posts.label).save(tmp_path / "model")
    expected = predict_rows(model)
    moved = shutil.copytree(original, tmp_path / "moved", copy_function=shutil.copy)
    save_tiny_bert(original, seed=1)
    with pytest.raises(InputError, match="has changed"):
        predict_rows(model)
    shutil.rmtree(original)
    with pytest.raises(InputError, match=r"moved.*--encoder"):
        predict_rows(model)
    assert predict_rows(model, encoder=moved).equals(expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("head.safetensors", "truncated", "damaged"),
        ("model.json", "{", "damaged"),
        ("model.json", json.dumps({"format": 4}), "damaged"),
        ("model.json", json.dumps({"format": 99}), "newer"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, name, content, message):
    (shutil.copytree(model, tmp_path / "copy") / name).write_text(content)
    with pytest.raises(InputError, match=message):
        unshortcut.load(tmp_path / "copy")


def test_the_model_recognises_its_training_data(model, training_posts):
    assert is_training_data(
        SavedModel.read(model).training_fingerprint, unshortcut.inspect(training_posts, text="claim")
    )


@pytest.mark.parametrize("lead", [5, 12])
def test_lead_sets_how_many_words_are_rewritten(
    posts, tiny_encoder, server_without_faithfulness_check, tmp_path, lead
):
    server = server_without_faithfulness_check
    options = server.options | {"encoder": tiny_encoder, "shortcuts": "none", "lead": lead, "sample": 10}
    options["cache"] = tmp_path / "cache"
    plan = unshortcut.harden(create_tiny_posts(posts, 30), dry_run=True, **options)
    assert not server.requests
    summary = unshortcut.harden(create_tiny_posts(posts, 30), tmp_path / "model", **options).summary
    inputs = [request["messages"][-1]["content"].partition("\n")[2] for request in server.requests]
    assert max(len(text.split()) for text in inputs) == lead
    assert sum(style["requested"] for style in summary["rewrites"]) == plan.calls == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shortcuts": "nothing"}, "There is no cue"),
        ({"shortcuts": "length", "mitigations": "none"}, "Add harden"),
        ({"mitigations": "neutral,summary"}, r"neutral\+summary"),
        ({"ready": "tone=missing"}, "missing"),
        ({"epochs": 2}, "--fine-tune"),
        ({"fine_tune": "bert"}, "only one"),
    ],
)
def test_a_wrong_option_is_refused_before_any_rewrite(
    posts, tiny_encoder, server, tmp_path, options, message
):
    with pytest.raises(InputError, match=message):
        unshortcut.harden(posts[:40], tmp_path / "model", encoder=tiny_encoder, **options, **server.options)
    assert not server.requests


def test_a_fine_tuned_encoder_is_measured_on_a_held_out_fold(training_posts, tiny_encoder, tmp_path):
    options = OPTIONS | {"text": "claim", "fine_tune": tiny_encoder, "epochs": 1, "cache": tmp_path / "cache"}
    summary = unshortcut.harden(training_posts, tmp_path / "model", **options).summary
    score = get_single_record(summary["scores"], setting="standard")
    assert summary["model"]["rows"] + score["n_fake"] + score["n_real"] == len(training_posts)
    assert predict_rows(tmp_path / "model").p_fake.tolist() == pytest.approx(
        unshortcut.load(tmp_path / "model").predict_proba(NEW_TEXTS)[:, 1]
    )
    assert not list((tmp_path / "cache").rglob("*.safetensors"))


def test_a_trained_classifier_is_measured_only_on_test_rows(training_posts, tiny_classifier, tmp_path):
    options = OPTIONS | {"text": "claim", "fine_tune": tiny_classifier, "epochs": 1}
    assert unshortcut.harden(training_posts, tmp_path / "model", **options).summary["scores"] == []
    assert "only --test rows" in (tmp_path / "model/README.md").read_text(encoding="utf-8")
    summary = unshortcut.harden(
        training_posts[:26], tmp_path / "model", test=training_posts[26:], **options
    ).summary
    assert get_single_record(summary["scores"], setting="standard")["n_fake"] == 7
