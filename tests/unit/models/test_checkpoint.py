import shutil

from helpers.tiny_models import save_tiny_bert
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Embed


def test_the_fingerprint_survives_a_copy_and_unrelated_files(tiny_encoder, tmp_path):
    directory = shutil.copytree(tiny_encoder, tmp_path / "copy", copy_function=shutil.copy)
    (directory / "README.md").write_text("Notes")
    assert Checkpoint(str(directory)).fingerprint == Checkpoint(str(tiny_encoder)).fingerprint


def test_new_weights_change_the_fingerprint_and_are_loaded(tmp_path):
    step = Embed(Checkpoint(str(save_tiny_bert(tmp_path))), precision="float32")
    old_fingerprint = step.checkpoint.fingerprint
    (old_vector,) = step(["the mayor"])
    save_tiny_bert(tmp_path, seed=1)
    assert step.checkpoint.fingerprint != old_fingerprint
    assert abs(step(["the mayor"])[0] - old_vector).max() > 0.1
