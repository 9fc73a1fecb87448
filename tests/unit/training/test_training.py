import importlib
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

from unshortcut.models.distilled.words import get_style_words
from unshortcut.perturbations.rewriting.styles import Styles


@pytest.fixture
def import_script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "training")
    return importlib.import_module


def test_the_corpus_covers_every_builtin_style(import_script):
    records = import_script("corpus_pairs").load_records()
    assert {style for record in records for style in record.rewrites} == Styles.load().builtin_names


def test_the_packaged_style_words_match_the_corpus(import_script):
    records = import_script("corpus_pairs").load_records()
    for style, words in import_script("build_style_words").build_style_words(records).items():
        assert get_style_words(style) == set(words)


def test_a_malformed_record_is_reported_with_its_file(import_script):
    with pytest.raises(ValueError, match=r"posts\.txt.*pirate"):
        import_script("corpus_pairs").parse_records("kind: post\nsource: a\npirate: b", "posts.txt")


def test_substitution_changes_the_text_and_its_targets_alike(import_script):
    pairs = import_script("corpus_pairs")
    group = pairs.build_group(
        "Brill has 41 cats", {"informal": "brill got 41 cats", "formal": "He has 9 cats"}
    )
    substituted = pairs.substitute_entities(group, ["Brill", "Okoro"], random.Random(0))
    name, _, number, _ = substituted.text.split()
    assert (name, number) != ("Brill", "41")
    assert substituted.targets == {"informal": f"{name.lower()} got {number} cats"}


def test_a_target_attends_to_its_text_and_to_no_other_target(import_script):
    pytest.importorskip("peft")
    training = import_script("train_rewriter")
    tokenizer = SimpleNamespace(encode=lambda text, add_special_tokens: [len(text)], eos_token_id=0)
    sequence = training.PackedSequence()
    sequence.add_group(training.PairGroup("a", {"formal": "b", "wire": "c"}), tokenizer)
    sequence.add_group(training.PairGroup("d", {"wire": "e"}), tokenizer)
    visible_indices = [row.nonzero().flatten().tolist() for row in sequence.build_attention_mask("cpu")[0, 0]]
    assert visible_indices[4] == [0, 3, 4]
    assert visible_indices[7] == [5, 6, 7]
    assert sequence.positions == [0, 1, 2, 1, 2, 0, 1, 2]
