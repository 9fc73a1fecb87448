"""The current model format, and the older ones after a load and a save."""

from pathlib import Path

import pandas as pd
import pytest

import unshortcut
from unshortcut.core.run import read_summary

FIXTURES = Path(__file__).parents[1] / "fixtures"
#: Encoders run in int8 on some CPUs and in float32 on others.
PRECISION_TOLERANCE = 0.03


def test_a_model_of_format_4_gives_its_scores():
    expected = pd.read_csv(FIXTURES / "format-4/scored.csv")
    scored = unshortcut.predict(FIXTURES / "format-4/model", expected[["text"]], progress=False)
    assert scored.p_fake.tolist() == pytest.approx(expected.p_fake.tolist(), abs=PRECISION_TOLERANCE)
    assert scored.unlike_training.tolist() == expected.unlike_training.tolist()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_older_model_keeps_its_scores_and_columns_when_saved_again(version, tmp_path):
    expected = pd.read_csv(FIXTURES / f"format-{version}/scored.csv")
    directory = unshortcut.load(FIXTURES / f"format-{version}/model").save(tmp_path / "model")
    scored = unshortcut.predict(directory, expected[["text"]], progress=False)
    assert list(scored) == ["text", "p_fake", "prediction"]
    assert scored.p_fake.tolist() == pytest.approx(expected.p_fake.tolist(), abs=PRECISION_TOLERANCE)


def test_the_report_of_an_older_model_renders():
    result = unshortcut.Result(read_summary(FIXTURES / "format-1/model"))
    assert "Threshold" in result._repr_html_()
