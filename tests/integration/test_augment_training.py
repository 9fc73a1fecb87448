"""Runs the training examples of docs/augment.md on the output of `augment`."""

import math
import re
from pathlib import Path

from support import create_planted_posts

PAGE = Path(__file__).parents[2] / "docs" / "augment.md"


def test_scikit_learn_and_trainer_train_on_the_output(tmp_path, monkeypatch, tiny_encoder):
    monkeypatch.chdir(tmp_path)
    create_planted_posts().to_csv("posts.csv", index=False)
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S):
        exec(block, namespace)
    train = namespace["train"]
    test = namespace["test"]
    assert set(train.source_row).isdisjoint(test.source_row)

    untagged = test.text.str.removesuffix(" (Newswire)")
    predict_proba = namespace["pipeline"].predict_proba
    assert abs(predict_proba(untagged + " (Newswire)") - predict_proba(untagged)).mean() < 0.05

    namespace["train"] = train[:32]
    assert math.isfinite(namespace["fine_tune"](str(tiny_encoder), "my-model")["eval_loss"])
    assert (tmp_path / "my-model" / "model.safetensors").is_file()
