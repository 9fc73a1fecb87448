"""The contract of every registered detector, checked with tiny random models."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from support import ScriptedServer, build_completion
from unshortcut import InputError
from unshortcut.core.presets import load_preset
from unshortcut.detectors.base import DETECTORS, Examples
from unshortcut.detectors.frozen_encoder import ENCODER_CHECKPOINTS
from unshortcut.detectors.llm_judge import LlmJudge
from unshortcut.detectors.registry import create_detector
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.llm import Llm
from unshortcut.models.summaries import AbstractiveSummaryStep

LABELS = np.arange(60) % 2
PREFIXES = ("the council said " * 4, "they hide this ! " * 4)


class RunnerWithoutSummarizer(CachingRunner):
    """Substitutes the first words of a text for its abstractive summary."""

    def run(self, step, items):
        if isinstance(step, AbstractiveSummaryStep):
            return [text[:40] for text in items]
        return super().run(step, items)


def reply_with_verdict(request):
    return build_completion("False" if PREFIXES[1] in request["messages"][-1]["content"] else "True")


@pytest.fixture(params=DETECTORS.list_names())
def detector(request, tiny_encoder):
    encoders = dict.fromkeys(["bert", "deberta", "catch", *ENCODER_CHECKPOINTS], str(tiny_encoder))
    update = {"encoders": encoders, "summarizer": str(tiny_encoder)}
    with ScriptedServer(reply_with_verdict) as server:
        llm = Llm.from_spec("scripted", "", f"{server.address}/v1")
        created = create_detector(request.param, load_preset("default").model_copy(update=update), llm)
        yield replace(created, llm=llm) if isinstance(created, LlmJudge) else created


def test_a_detector_learns_reproducibly_and_independently_of_the_batch(detector, posts):
    texts = [PREFIXES[label] + text[:30] for text, label in zip(posts.text, LABELS, strict=False)]
    features = detector.extract_features(texts, RunnerWithoutSummarizer())
    train = Examples(features[:30], LABELS[:30])
    validation = Examples(features[30:40], LABELS[30:40])
    predictor = detector.fit(train, validation, seed=1)
    p_fake = predictor(features[40:])
    assert ((p_fake >= 0.5) == LABELS[40:]).mean() >= 0.8
    assert p_fake.tolist() == detector.fit(train, validation, seed=1)(features[40:]).tolist()
    assert predictor(features[40:41])[0] == pytest.approx(p_fake[0], abs=1e-4)
    # A cacheable detector is sent to cluster workers, and its configuration becomes a cache key.
    if detector.get_cache_config() is not None:
        copy = pickle.loads(pickle.dumps(detector))
        assert json.dumps(copy.get_cache_config()) == json.dumps(detector.get_cache_config())


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean modernbert"):
        create_detector("modern-bert", load_preset("default"), None)
