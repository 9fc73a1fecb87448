from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from support import ScriptedServer
from unshortcut import InputError, ModelError
from unshortcut.api.detector_specs import resolve_detector
from unshortcut.detectors.adapters.score_file import get_text_id
from unshortcut.execution.runner import CachingRunner

TEXTS = [f"Town {number} {'hides a portal' if number % 2 else 'opens a library'}." for number in range(40)]
IS_FAKE = np.arange(40) % 2 == 1
LABELS = np.where(IS_FAKE, "fake", "real")


def resolve_spec(spec, *fake_labels):
    return resolve_detector(spec, fake_labels, SimpleNamespace(runner=CachingRunner(), llm=None))


def score_texts(texts, fake_score=0.9, real_score=0.1):
    return [fake_score if "portal" in text else real_score for text in texts]


def assert_perfect(detector):
    p_fake, threshold = detector.predict(TEXTS)
    assert (p_fake >= threshold).tolist() == IS_FAKE.tolist()


def predict_fake_first(texts):
    return [[score, 1 - score] for score in score_texts(texts)]


@pytest.mark.parametrize(
    "attributes",
    [
        {"labels": ["fake", "real"]},
        {"id2label": {1: "real", 0: "fake"}},
        {"classes_": np.array(["fake", "real"])},
        {"config": SimpleNamespace(id2label={"0": "FAKE", "1": "REAL"})},
    ],
)
@pytest.mark.parametrize("fake_labels", [(), ("fake",)])
def test_declared_classes_name_the_columns(attributes, fake_labels):
    assert_perfect(
        resolve_spec(SimpleNamespace(predict_proba=predict_fake_first, **attributes), *fake_labels)
    )


@pytest.mark.parametrize("attribute", ["threshold_", "best_threshold_", "threshold"])
def test_a_threshold_attribute_is_used(attribute):
    model = SimpleNamespace(predict_proba=lambda texts: score_texts(texts, 0.3), **{attribute: 0.25})
    assert resolve_spec(model).predict(TEXTS).threshold == 0.25


@pytest.mark.parametrize("positive_label", ["fake", "real"])
def test_the_threshold_inside_a_pipeline_is_used(positive_label):
    # Strong regularisation and unequal weights put every probability on one side of 0.5.
    classifier = LogisticRegression(C=0.005, class_weight={"fake": 1, "real": 4})
    features = CountVectorizer().fit_transform(TEXTS)
    probabilities = classifier.fit(features, LABELS).predict_proba(features)
    assert probabilities[:, 0].max() < 0.5
    threshold = probabilities[:, list(classifier.classes_).index(positive_label)].mean()
    tuned = FixedThresholdClassifier(classifier, threshold=threshold, pos_label=positive_label)
    assert_perfect(resolve_spec(make_pipeline(CountVectorizer(), tuned).fit(TEXTS, LABELS)))


def test_an_estimator_without_probabilities_gives_its_labels():
    assert_perfect(resolve_spec(make_pipeline(CountVectorizer(), LinearSVC()).fit(TEXTS, LABELS)))


def test_a_spacy_pipeline_is_called_through_pipe():
    def pipe(texts):
        return (SimpleNamespace(cats={"FAKE": score, "REAL": 1 - score}) for score in score_texts(texts))

    assert_perfect(resolve_spec(SimpleNamespace(pipe_names=["textcat"], pipe=pipe)))


def test_a_fasttext_model_is_asked_for_every_class_on_one_line():
    def predict(line, k, _threshold, _on_unicode_error):
        assert line.index("\n") == len(line) - 1
        pairs = [(0.9, "__label__fake"), (0.06, "__label__real"), (0.05, "__label__satire")]
        return pairs if k == -1 else pairs[:k]

    model = SimpleNamespace(f=SimpleNamespace(predict=predict), get_labels=None, get_word_vector=None)
    assert resolve_spec(model, "fake", "satire").predict_proba(["A\nportal"]) == pytest.approx([0.95])


def test_an_exception_is_a_model_error():
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        resolve_spec(lambda texts: 1 / 0).check_responds(TEXTS)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (__file__, r"test_adapters\.py:score"),
        ("model.joblib", "never opens"),
        ("json:no_such_name", "Cannot import"),
        (42, "this is a int"),
    ],
)
def test_an_unusable_spec_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        resolve_spec(spec)


def test_files_with_the_same_name_are_different_detectors(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # restores sys.path afterwards
    for score in (0.25, 0.75):
        path = tmp_path / str(score) / "same_name.py"
        path.parent.mkdir()
        path.write_text(f"def score(texts):\n    return [{score}] * len(texts)\n")
        assert resolve_spec(f"{path}:score").predict_proba(["A text."]).tolist() == [score]


def write_scores(directory, key="text", **columns):
    keys = TEXTS if key == "text" else [get_text_id(text) for text in TEXTS]
    pd.DataFrame({key: keys, **columns})[::-1].to_csv(directory / "scores.csv", index=False)
    return directory / "scores.csv"


@pytest.mark.parametrize("key", ["text", "text_id"])
@pytest.mark.parametrize(
    "columns",
    [
        {"p_fake": score_texts(TEXTS)},
        {"p_fake": score_texts(TEXTS, "0,9", "0,1")},
        {"p_fake": IS_FAKE},
        {"is_fake": IS_FAKE},
        {"score": score_texts(TEXTS)},
        {"prediction": LABELS},
        {"label": np.char.upper(LABELS), "score": 0.9},
        {"prediction": IS_FAKE.astype(int), "confidence": 0.8},
        {"p_fake": score_texts(TEXTS, 0.3), "prediction": LABELS},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_a_score_file_is_read(tmp_path, key, columns):
    assert_perfect(resolve_spec(write_scores(tmp_path, key, **columns)))


def test_ground_truth_in_a_score_file_does_not_set_the_threshold(tmp_path):
    path = write_scores(tmp_path, p_fake=score_texts(TEXTS, 0.3), label=LABELS)
    assert resolve_spec(path).predict(TEXTS).threshold == 0.5


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"label": LABELS}, "p_fake column"), ({"prediction": IS_FAKE}, "True and False")],
)
def test_an_ambiguous_score_file_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        resolve_spec(write_scores(tmp_path, **columns))


def test_a_score_file_must_cover_every_text(tmp_path):
    with pytest.raises(InputError, match="no score for 1 of the 41"):
        resolve_spec(write_scores(tmp_path, p_fake=0.5)).predict([*TEXTS, "Another text."])


def reply_with_scores(request):
    return 200, {"scores": score_texts(request["texts"])}, {}


def test_an_endpoint_is_retried_and_named_without_its_query():
    failures = iter([(503, {}, {"Retry-After": 0})])
    with ScriptedServer(lambda request: next(failures, None) or reply_with_scores(request)) as server:
        detector = resolve_spec(f"{server.address}/score?key=secret")
        assert_perfect(detector)
    assert detector.name == detector.destination == f"{server.address}/score"


@pytest.mark.parametrize(("reply", "message"), [((404, {}, {}), "404"), ((200, b"<html>", {}), "JSON")])
def test_a_permanent_http_failure_is_not_retried(reply, message):
    with ScriptedServer(lambda _: reply) as server, pytest.raises(ModelError, match=message):
        resolve_spec(server.address).check_responds(TEXTS)
    assert len(server.requests) == 1


def test_an_endpoint_gets_its_own_key_and_no_other(monkeypatch):
    monkeypatch.setenv("UNSHORTCUT_API_KEY", "for-the-llm")
    with ScriptedServer(lambda _: (401, {}, {})) as server:
        with pytest.raises(ModelError, match="UNSHORTCUT_DETECTOR_KEY"):
            resolve_spec(server.address).predict(TEXTS)
        assert "authorization" not in server.headers[-1]
        monkeypatch.setenv("UNSHORTCUT_DETECTOR_KEY", "s3cret")
        server.script = reply_with_scores
        assert_perfect(resolve_spec(server.address))
    assert server.headers[-1]["authorization"] == "Bearer s3cret"
