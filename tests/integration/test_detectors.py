"""Real checkpoints as detectors, and trained classifiers against transformers' pipeline."""

import numpy as np
import pandas as pd
import pytest
import transformers

import unshortcut
from helpers.tiny_models import save_tiny_bert
from support import SMALL_LLM, ScriptedServer, add_style_columns, build_completion, get_single_record
from unshortcut import InputError
from unshortcut.core.presets import load_preset
from unshortcut.detectors.adapters.huggingface import adapt_classifier
from unshortcut.detectors.adapters.python_object import adapt_object
from unshortcut.detectors.base import Examples
from unshortcut.detectors.registry import create_detector
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.encoders import MINILM

NO_EXTRAS = {"attacks": "none", "shortcuts": "none", "progress": False}
FAILING_MODEL = """
class Model:
    def fit(self, train, validation, seed):
        raise ValueError(train.texts[0])
"""
TINY_SIZES = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.mark.parametrize("name", ["bert", "cmtr", "disc", "catch"])
def test_a_neural_detector_learns_on_a_real_encoder(name, posts):
    preset = load_preset("default").model_copy(update={"encoders": {"bert": MINILM, "catch": MINILM}})
    labels = np.arange(90) % 2
    prefixes = ("Stock market update:", "Football match report:")
    texts = [f"{prefixes[label]} {text}" for text, label in zip(posts.text, labels, strict=False)]
    detector = create_detector(name, preset, None)
    features = detector.extract_features(texts, CachingRunner())
    train = Examples(features[:50], labels[:50])
    predictor = detector.fit(train, Examples(features[50:70], labels[50:70]), seed=1)
    assert ((predictor(features[70:]) >= 0.5) == labels[70:]).mean() >= 0.8


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("DebertaV2", {"relative_attention": True, "position_buckets": 16, "pos_att_type": ["p2c", "c2p"]}),
        ("ModernBert", {"pad_token_id": 0}),
    ],
)
def test_another_architecture_can_be_the_encoder(tmp_path, posts, architecture, settings):
    config = getattr(transformers, f"{architecture}Config")(**TINY_SIZES, **settings)
    save_tiny_bert(tmp_path)
    getattr(transformers, f"{architecture}Model")(config).save_pretrained(tmp_path)
    scores = unshortcut.audit(posts[:60], llm="none", detectors=str(tmp_path), **NO_EXTRAS).summary["scores"]
    assert get_single_record(scores, detector=str(tmp_path), setting="standard")["status"] == "ok"


def test_the_local_judge_gives_probabilities(posts):
    result = unshortcut.audit(posts[:40], llm=SMALL_LLM, detectors="llm", **NO_EXTRAS)
    p_fake = result.predictions.p_fake.dropna()
    assert len(p_fake) + result.summary["scores"][0]["abstained"] == 40
    assert p_fake.between(0, 1, inclusive="neither").sum() > 10


@pytest.mark.parametrize("status", [400, 403])
def test_the_judge_works_when_log_probabilities_are_refused(posts, status):
    fake_prefixes = [text[:25] for text in posts.text[:40][posts.label == "fake"]]

    def reply(request):
        if request.get("logprobs"):
            return status, {"error": {"message": "Logprobs is not enabled for this model"}}, {}
        claim = request["messages"][-1]["content"]
        return build_completion(str(not any(prefix in claim for prefix in fake_prefixes)))

    with ScriptedServer(reply) as server:
        result = unshortcut.audit(posts[:40], detectors="llm", **NO_EXTRAS | server.options)
    assert get_single_record(result.summary["scores"], detector="llm", setting="standard")["accuracy"] > 0.9


@pytest.mark.parametrize(
    "head",
    [
        {"id2label": {0: "FAKE", 1: "REAL"}},
        {"id2label": {0: "fake"}},
        {"id2label": {0: "satire", 1: "real", 2: "fake"}},
        {"id2label": {0: "fake", 1: "toxic"}, "problem_type": "multi_label_classification"},
    ],
)
def test_a_classifier_scores_as_its_pipeline_does(tmp_path, posts, head):
    save_tiny_bert(tmp_path, "BertForSequenceClassification", initializer_range=0.2, **head)
    texts = [*posts.text[:4], " ".join(posts.text)]
    pipeline = transformers.pipeline("text-classification", str(tmp_path))
    outputs = pipeline(texts, top_k=None, truncation=True)
    expected = [entry["score"] for output in outputs for entry in output if entry["label"].lower() == "fake"]
    checkpoint_detector = adapt_classifier(str(tmp_path), ["fake"], CachingRunner())
    pipeline_detector = adapt_object("pipeline", pipeline, ["fake"], CachingRunner())
    assert checkpoint_detector.predict_proba(texts) == pytest.approx(expected, abs=1e-5)
    assert pipeline_detector.predict_proba(texts) == pytest.approx(expected, abs=1e-5)


def test_a_hub_classifier_needs_its_fake_class(posts):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    with pytest.raises(InputError, match="negative, positive"):
        adapt_classifier(name, (), CachingRunner())
    detector = adapt_classifier(name, ["NEGATIVE"], CachingRunner())
    assert detector.predict_proba(["A dreadful mess.", "A lovely day."]).round().tolist() == [1, 0]


def test_exported_texts_come_back_with_labels_and_confidences(tmp_path, posts):
    options = NO_EXTRAS | {"ready": "tone=formal,informal", "llm": "none"}
    styled = add_style_columns(posts)
    fake_texts = posts.text[posts.label == "fake"]
    exported = pd.read_csv(unshortcut.stress(styled, export=tmp_path / "texts.csv", **options))
    assert "label" not in exported
    labels = ["FAKE" if any(fake in text for fake in fake_texts) else "REAL" for text in exported.text]
    exported.assign(label=labels, score=0.9)[::-1].to_csv(tmp_path / "scores.csv", index=False)
    assert unshortcut.stress(styled, tmp_path / "scores.csv", **options).verdict == "robust"


def test_a_hardened_model_is_recognised_on_its_training_data_in_every_form(tmp_path, posts):
    is_fake = posts.label == "fake"
    claims = [("council report", "secret miracle")[fake] for fake in is_fake]
    styled = add_style_columns(posts.assign(text=posts.text + " " + pd.Series(claims)))
    unshortcut.harden(
        styled, tmp_path, text="text", encoder="none", shortcuts="none", llm="none", progress=False
    )
    options = NO_EXTRAS | {"ready": "tone=formal,informal", "llm": "none", "text": "text"}
    for detector in (tmp_path, unshortcut.load(tmp_path)):
        assert unshortcut.stress(styled, detector, **options).verdict == "inconclusive"
        assert (
            unshortcut.stress(styled.assign(text=styled.text + " ."), detector, **options).verdict == "robust"
        )
    with pytest.raises(InputError, match="Remove --detector-fake"):
        unshortcut.stress(styled, tmp_path, detector_fake="real", **options)


def test_no_examples_keeps_a_failing_detectors_message_out_of_the_run(tmp_path, posts, monkeypatch):
    (tmp_path / "failing_model.py").write_text(FAILING_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    options = NO_EXTRAS | {"llm": "none", "detectors": "failing_model:Model,tfidf"}
    for examples in (True, False):
        directory = tmp_path / f"examples-{examples}"
        result = unshortcut.audit(posts[:60], directory, examples=examples, **options)
        record = get_single_record(
            result.summary["scores"], detector="failing_model:Model", setting="standard"
        )
        assert any(text[:30] in record["status"] for text in posts.text) == examples
    content = "".join(path.read_text() for path in directory.iterdir())
    assert "failed: ValueError" in content
    assert not any(text[:30] in content for text in posts.text)
