"""Exported models, run by the code in their cards in a process that cannot import unshortcut or torch."""

import json
import re
import subprocess
import sys

import pytest

import unshortcut
from helpers.tiny_models import save_tiny_bert
from unshortcut import InputError, ModelError
from unshortcut.mitigations import onnx_export, onnx_export_graph

OPTIONS = {"llm": "none", "progress": False}
BLOCK_IMPORTS = "import sys; sys.modules.update(unshortcut=None, torch=None, transformers=None)\n"
PRINT_SCORES = """
import json
texts = json.load(sys.stdin)
print(json.dumps([predict_proba(texts).tolist(), [float(predict_proba([text])[0]) for text in texts]]))
"""


@pytest.fixture(autouse=True)
def use_float32(monkeypatch):
    monkeypatch.setenv("UNSHORTCUT_PRECISION", "float32")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return str(save_tiny_bert(tmp_path_factory.mktemp("encoder"), initializer_range=0.2))


@pytest.fixture(scope="module")
def prompted_encoder(tmp_path_factory):
    """A sentence-transformers checkpoint with first-token pooling and a default prompt."""
    directory = save_tiny_bert(tmp_path_factory.mktemp("prompted"), initializer_range=0.2)
    (directory / "pooling").mkdir()
    files = {
        "modules.json": [{"path": "pooling", "type": "sentence_transformers.models.Pooling"}],
        "pooling/config.json": {"pooling_mode_cls_token": True},
        "config_sentence_transformers.json": {"prompts": {"query": "news: "}, "default_prompt_name": "query"},
    }
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content))
    return str(directory)


def run_card_example(directory, texts):
    (example,) = re.findall(r"```python\n(.*?)```", (directory / "README.md").read_text(), re.DOTALL)
    command = [sys.executable, "-c", BLOCK_IMPORTS + example + PRINT_SCORES]
    process = subprocess.run(command, input=json.dumps(texts), cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout.splitlines()[-1])


@pytest.mark.parametrize("kind", ["words", "encoder", "prompted", "fine-tuned"])
def test_the_exported_model_gives_the_scores_of_predict(tmp_path, posts, encoder, prompted_encoder, kind):
    options = {
        "words": {"encoder": "none"},
        "encoder": {"encoder": encoder},
        "prompted": {"encoder": prompted_encoder},
        "fine-tuned": {"fine_tune": encoder, "epochs": 1},
    }[kind]
    unshortcut.harden(posts[:60], tmp_path / "model", **options, **OPTIONS)
    directory = unshortcut.export(tmp_path / "model", tmp_path / "onnx")
    texts = [*posts.text[60:70], " ".join(posts.text[70:]), "Ünknown 文字 [SEP] words", "a"]
    frame = posts[: len(texts)].assign(text=texts)
    expected = unshortcut.predict(tmp_path / "model", frame, progress=False).p_fake.tolist()
    assert max(expected) - min(expected) > 0.01
    for scores in run_card_example(directory, texts):
        assert scores == pytest.approx(expected, abs=onnx_export.TOLERANCE)
    assert not any(str(tmp_path.parent).encode() in path.read_bytes() for path in directory.iterdir())
    assert b"site-packages" not in (directory / "model.onnx").read_bytes()


def test_a_graph_that_disagrees_is_not_saved(tmp_path, posts, monkeypatch):
    unshortcut.harden(posts[:60], tmp_path / "model", encoder="none", **OPTIONS)
    monkeypatch.setattr(onnx_export_graph, "MIN_NORM", 1000)
    with pytest.raises(ModelError, match="differ"):
        unshortcut.export(tmp_path / "model", tmp_path / "onnx")
    assert not (tmp_path / "onnx").exists()


def test_an_old_model_and_the_models_own_directory_are_refused(tmp_path, request):
    old_model = request.config.rootpath / "tests/fixtures/format-3/model"
    with pytest.raises(InputError, match="Run harden again"):
        unshortcut.export(old_model, tmp_path / "onnx")
    with pytest.raises(InputError, match="the model itself"):
        unshortcut.export(old_model, old_model, force=True)
