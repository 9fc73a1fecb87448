import math

import pytest

from unshortcut.detectors.llm_judge import parse_verdict


@pytest.mark.parametrize(
    ("text", "probabilities", "expected"),
    [
        ("False", [0.2, 0.6], 0.75),
        ("False.", None, 1),
        ("**True**", None, 0),
        ("That is not true", None, 1),
        ("<think>It may be true.</think>False", None, 1),
        ("True", [0.001, 0.01], 0),
        ("True or false", None, math.nan),
        ("I cannot tell", [0.5, 0.5], math.nan),
    ],
)
def test_a_verdict_is_read_with_or_without_token_probabilities(text, probabilities, expected):
    completion = {"text": text, "finish": "stop", "odds": probabilities}
    assert parse_verdict(completion) == pytest.approx(expected, nan_ok=True)
