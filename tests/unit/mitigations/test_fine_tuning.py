import json
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import transformers

from helpers.tiny_models import save_tiny_bert
from unshortcut import InputError
from unshortcut.execution.runner import CachingRunner
from unshortcut.mitigations import fine_tuning_loop
from unshortcut.mitigations.fine_tuning import (
    FineTunedModel,
    fine_tune_classifier,
    has_trained_head,
    is_fine_tuned_model,
)
from unshortcut.models.checkpoint import Checkpoint

LABELS = np.arange(32) % 2
CLAIMS = [("the council said", "they hide this")[label] for label in LABELS]
#: The ending is a shortcut in the texts, and each view has the other class's ending.
TEXTS = [claim + (" . . . . . .", " ! ! ! ! ! !")[label] for claim, label in zip(CLAIMS, LABELS, strict=True)]
SWAPPED = [
    claim + (" ! ! ! ! ! !", " . . . . . .")[label] for claim, label in zip(CLAIMS, LABELS, strict=True)
]
VIEWS = [[text] for text in SWAPPED]


def train_model(source, state_directory, views=VIEWS, labels=LABELS, **options):
    return fine_tune_classifier(Checkpoint(str(source)), TEXTS, labels, views, state_directory, **options)


def compute_accuracy(model, texts, labels=LABELS):
    return np.mean((model.predict_proba(texts, CachingRunner()) >= model.threshold) == labels)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """Like a pretrained encoder, and unlike one with small random weights, it distinguishes texts."""
    return save_tiny_bert(tmp_path_factory.mktemp("encoder"), initializer_range=0.1)


@pytest.fixture(scope="module")
def trained_model(encoder, tmp_path_factory):
    return train_model(encoder, tmp_path_factory.mktemp("state"), epochs=40, training_fingerprint="abc")


def test_views_remove_a_shortcut_that_plain_fine_tuning_learns(trained_model, encoder, tmp_path):
    plain = train_model(encoder, tmp_path, views=[[]] * len(TEXTS), epochs=40)
    assert compute_accuracy(plain, TEXTS) == compute_accuracy(trained_model, TEXTS) == 1
    assert compute_accuracy(plain, SWAPPED) <= 0.5
    assert compute_accuracy(trained_model, SWAPPED) == 1


def test_the_consistency_term_is_the_symmetric_divergence():
    probabilities = torch.tensor([[[0.2, 0.8], [0.6, 0.4]], [[0.2, 0.8], [0.2, 0.8]]])
    losses = fine_tuning_loop.compute_row_losses(probabilities.log(), torch.tensor([1, 1]), 2)
    divergence = 0.2 * np.log(1 / 3) + 0.8 * np.log(2) + 0.6 * np.log(3) + 0.4 * np.log(1 / 2)
    assert losses.tolist() == pytest.approx([-np.log(0.8 * 0.4) / 2 + divergence, -np.log(0.8)])


def test_a_pipeline_gives_the_same_scores(trained_model, tmp_path):
    trained_model.write(tmp_path)
    model = FineTunedModel.read(tmp_path)
    texts = [*TEXTS[:2], "they said " * 600]
    outputs = transformers.pipeline("text-classification", str(tmp_path))(texts, top_k=None, truncation=True)
    expected = [entry["score"] for output in outputs for entry in output if entry["label"] == "fake"]
    assert model.predict_proba(texts, CachingRunner()) == pytest.approx(expected, abs=1e-5)
    assert model.training_fingerprint == "abc"


def test_an_interrupted_run_resumes_to_the_same_weights(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning_loop, "SAVE_INTERVAL_SECONDS", 0)
    steps = []

    @contextmanager
    def interrupt_after_three_steps(_title, _total):
        def record_step(count):
            steps.append(count)
            if len(steps) == 3:
                raise KeyboardInterrupt

        yield record_step

    with pytest.raises(KeyboardInterrupt):
        train_model(tiny_encoder, tmp_path / "resumed", progress=interrupt_after_three_steps)
    resumed = train_model(tiny_encoder, tmp_path / "resumed", progress=interrupt_after_three_steps)
    assert len(steps) == 6
    uninterrupted = train_model(tiny_encoder, tmp_path / "uninterrupted")
    weights = [(model.directory / "model.safetensors").read_bytes() for model in (resumed, uninterrupted)]
    assert weights[0] == weights[1]


def test_a_trained_head_is_kept_and_oriented(trained_model, tmp_path):
    assert has_trained_head(Checkpoint(str(trained_model.directory)))
    model = train_model(trained_model.directory, tmp_path, labels=1 - LABELS, epochs=1)
    assert compute_accuracy(model, TEXTS, 1 - LABELS) == 1


def test_a_head_with_other_classes_is_replaced(tmp_path):
    source = save_tiny_bert(tmp_path / "source", "BertForSequenceClassification", num_labels=6)
    assert train_model(source, tmp_path, epochs=1).create_step().labels == ["real", "fake"]


def test_only_fine_tuned_models_of_a_known_format_open(trained_model, tiny_classifier, tmp_path):
    assert is_fine_tuned_model(trained_model.directory)
    assert not is_fine_tuned_model(tiny_classifier)
    assert not is_fine_tuned_model(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"unshortcut": {"format": 99}}))
    with pytest.raises(InputError, match="newer"):
        FineTunedModel.read(tmp_path)
