"""What `audit` relies on in every registered mitigation."""

import pickle

import numpy as np
import pytest

from helpers.hardening_data import create_tiny_posts
from unshortcut.api.options import parse_config, start_session
from unshortcut.core.split import Condition, Partition, Split
from unshortcut.detectors.registry import create_detector
from unshortcut.experiments.fitting import run_trials
from unshortcut.mitigations.base import MITIGATIONS, MitigationContext

pytestmark = pytest.mark.parametrize("name", MITIGATIONS.list_names())


@pytest.fixture
def session(server_without_faithfulness_check, tmp_path):
    options = server_without_faithfulness_check.options | {"cache": tmp_path, "sample": 10}
    with start_session(parse_config(options)) as session:
        yield session


@pytest.fixture
def context(session):
    return MitigationContext(session.config, session.rewriter, english=True)


@pytest.fixture
def detector(name, session, context, tiny_encoder):
    unmitigated = create_detector(str(tiny_encoder), session.preset, None)
    assert MITIGATIONS.get(name).get_skip_reason(unmitigated) is None
    return MITIGATIONS.get(name).wrap(unmitigated, context)


def test_it_scores_every_test_row_and_rewrites_only_training_rows(
    name, detector, session, context, posts, server
):
    frame = create_tiny_posts(posts)
    indices = np.arange(len(frame))
    whole = Partition(indices, indices, frame.text.tolist(), (frame.label == "fake").to_numpy(int))
    train, validation, test = (
        whole.select_rows(rows, frame.text[rows].tolist()) for rows in np.split(indices, [20, 28])
    )
    condition = Condition("standard", "none", [Split(train, validation, {"test": test}, seed=0)])
    (result,) = run_trials([condition], name, detector, session.runner)
    assert result.ok
    assert ((result.main.p_fake >= 0) & (result.main.p_fake <= 1)).all()
    assert not any(
        text[:30] in request["messages"][-1]["content"] for text in test.texts for request in server.requests
    )
    priced_inputs = MITIGATIONS.get(name).list_rewrites(whole.texts, context)
    assert len(server.requests) <= sum(map(len, priced_inputs.values()))


def test_it_can_be_sent_to_a_cluster(detector):
    assert pickle.dumps(detector)
