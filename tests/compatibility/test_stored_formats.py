"""Run directories, models and caches that earlier releases wrote."""

import shutil
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import unshortcut
from support import SMALL_LLM
from unshortcut.core.hashing import hash_json
from unshortcut.execution.cache import Cache
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.backends.local import LocalChatStep
from unshortcut.models.backends.server import Server
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.llm import Llm
from unshortcut.models.prompt import Prompt
from unshortcut.perturbations.rewriting.styles import Styles

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_run_directory_of_format_1_opens(tmp_path):
    directory = shutil.copytree(FIXTURES / "format-1/run", tmp_path / "run")
    for report_format in ("html", "md", "latex"):
        result = unshortcut.report(directory, report_format)
    assert result.summary["headline"] in (directory / "report.html").read_text(encoding="utf-8")
    assert result.predictions.id.nunique() == result.summary["data"]["rows"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_model_of_each_format_gives_its_scores(version):
    directory = FIXTURES / f"format-{version}"
    expected = pd.read_csv(directory / "scored.csv")
    p_fake = unshortcut.load(directory / "model").predict_proba(expected.text)[:, 1]
    assert p_fake == pytest.approx(expected.p_fake, abs=0.03)


def test_a_cache_of_format_1_gives_its_rewrites(tmp_path):
    checkpoint = Checkpoint(SMALL_LLM, "12fd25f77366fa6b3b4b768ec3050bf629380bac")
    step = LocalChatStep(checkpoint, Styles.load().prompts["formal"], "int8")
    with closing(Cache(shutil.copytree(FIXTURES / "format-1/cache", tmp_path / "cache"))) as cache:
        runner = CachingRunner(cache)
        (completion,) = runner.run(step, ["omg cats can't taste sugar"])
    assert runner.computed_count == 0
    assert "sugar" in completion["text"]


def test_a_server_step_has_the_cache_key_of_release_0_4_2():
    prompt = Prompt("formal", "Reword:", system="Be brief.", examples=(("Hi.", "Hello."),))
    step = Llm("chat", Server("http://127.0.0.1:8000/v1")).create_step(prompt)
    assert hash_json(step.get_cache_config()) == "d419806d347089bf9ae7d6e4f33288d7"
