import json
import shutil

import numpy as np
import pytest
import torch
import transformers

from helpers.language_models import create_byte_tokenizer, save_tiny_language_model
from helpers.tiny_models import save_tiny_bert
from unshortcut import ModelError
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Classify, Embed, EmbedTokens, LogPerplexity, create_sentence_encoder

TEXTS = ["the mayor said so", "no", "a new study of the city water"]


@pytest.fixture(autouse=True)
def use_float32(monkeypatch):
    monkeypatch.setenv("UNSHORTCUT_PRECISION", "float32")


def assert_scores_equal_pipeline(directory, texts, max_tokens=512, **pipeline_options):
    step = Classify(Checkpoint(str(directory)), max_tokens)
    classify = transformers.pipeline("text-classification", str(directory), top_k=None, **pipeline_options)
    for scores, records in zip(step(texts), classify(texts), strict=True):
        expected = {record["label"]: record["score"] for record in records}
        assert dict(zip(step.labels, scores, strict=True)) == pytest.approx(expected, abs=1e-4)


def save_classifier(directory, architecture, tokenizer, **settings):
    config = getattr(transformers, f"{architecture}Config")(
        vocab_size=len(tokenizer), num_hidden_layers=1, num_attention_heads=2, hidden_size=16, **settings
    )
    config.initializer_range = 0.3
    getattr(transformers, f"{architecture}ForSequenceClassification")(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


@pytest.mark.parametrize(
    "head",
    [
        {"num_labels": 3},
        {"num_labels": 1},
        {"num_labels": 3, "problem_type": "multi_label_classification"},
        {"num_labels": 1, "problem_type": "regression"},
    ],
)
def test_each_kind_of_head_scores_as_the_pipeline_does(tmp_path, head):
    save_tiny_bert(tmp_path, "BertForSequenceClassification", initializer_range=0.3, **head)
    assert_scores_equal_pipeline(tmp_path, TEXTS)


def test_softmax_scores_cached_for_a_multi_label_head_are_not_reused(tmp_path):
    save_tiny_bert(tmp_path, "BertForSequenceClassification", problem_type="multi_label_classification")
    assert Classify(Checkpoint(str(tmp_path))).get_cache_config()["activation"] == "sigmoid"


@pytest.mark.parametrize("pad_token_id", [None, 257])
def test_a_decoder_whose_tokenizer_has_no_pad_token_scores_as_the_pipeline_does(tmp_path, pad_token_id):
    save_classifier(tmp_path, "GPT2", create_byte_tokenizer(), pad_token_id=pad_token_id)
    assert_scores_equal_pipeline(tmp_path, [*TEXTS, "on"])


def test_roberta_reads_two_tokens_fewer_than_its_positions(tmp_path):
    save_classifier(
        tmp_path, "Roberta", create_byte_tokenizer(), max_position_embeddings=34, intermediate_size=16
    )
    assert Classify(Checkpoint(str(tmp_path))).get_token_limit() == 32
    assert_scores_equal_pipeline(tmp_path, ["long " * 50, "short"], truncation=True, max_length=32)


def test_words_after_a_long_run_of_spaces_are_read(tmp_path):
    save_tiny_bert(tmp_path, "BertForSequenceClassification", initializer_range=0.3)
    assert_scores_equal_pipeline(tmp_path, ["the" + " " * 500 + "mayor said so"], max_tokens=16)


def test_a_directory_without_a_tokenizer_is_refused(tiny_classifier, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(tiny_classifier / name, tmp_path)
    with pytest.raises(ModelError, match="has no tokenizer"):
        Classify(Checkpoint(str(tmp_path)))(TEXTS)


def test_a_model_without_a_trained_head_is_refused(tiny_encoder):
    with pytest.raises(ModelError, match="random"):
        Classify(Checkpoint(str(tiny_encoder)))(TEXTS)


def test_pickled_weights_are_refused(tiny_encoder, tmp_path):
    directory = shutil.copytree(tiny_encoder, tmp_path / "pickled")
    torch.save(
        transformers.AutoModel.from_pretrained(tiny_encoder).state_dict(), directory / "pytorch_model.bin"
    )
    (directory / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="safetensors"):
        Embed(Checkpoint(str(directory)))(TEXTS)


def save_sentence_encoder(source, directory, pooling_config, prompt=""):
    shutil.copytree(source, directory, dirs_exist_ok=True)
    (directory / "1_Pooling").mkdir()
    files = {
        "modules.json": [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}],
        "1_Pooling/config.json": pooling_config,
        "config_sentence_transformers.json": {"prompts": {"query": prompt}, "default_prompt_name": "query"},
    }
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content))
    return Checkpoint(str(directory))


@pytest.mark.parametrize(
    ("pooling_config", "prompt", "pool_states"),
    [
        ({"pooling_mode_cls_token": True}, "", lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, "", lambda states: states[-1]),
        ({"pooling_mode": ["max", "mean"]}, "", lambda states: np.r_[states.max(0), states.mean(0)]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, "", lambda states: states.sum(0) / len(states) ** 0.5),
        (
            {"pooling_mode": "weightedmean"},
            "",
            lambda states: np.average(states, 0, 1 + np.arange(len(states))),
        ),
        ({"pooling_mode_mean_tokens": True}, "the news ", lambda states: states.mean(0)),
        ({"pooling_mode": "mean", "include_prompt": False}, "the news ", lambda states: states[3:].mean(0)),
    ],
)
def test_a_sentence_encoder_uses_its_pooling_and_prompt(
    tiny_encoder, tmp_path, pooling_config, prompt, pool_states
):
    checkpoint = save_sentence_encoder(tiny_encoder, tmp_path, pooling_config, prompt)
    step = create_sentence_encoder(checkpoint)
    token_states = EmbedTokens(checkpoint)([prompt + text for text in TEXTS])
    expected = [pool_states(states.astype(np.float32)) for states in token_states]
    np.testing.assert_allclose(step(TEXTS), expected, atol=5e-3)
    assert step.get_cache_config() != Embed(checkpoint).get_cache_config()


def test_a_plain_encoder_keeps_mean_pooling_and_its_cache_key(tiny_encoder):
    config = create_sentence_encoder(Checkpoint(str(tiny_encoder))).get_cache_config()
    assert config.keys() == {"read", "tokens", "precision", "model", "revision"}
    assert config["read"] == "mean_state"


def test_log_perplexity_equals_the_loss_of_transformers(tmp_path):
    step = LogPerplexity(save_tiny_language_model(tmp_path))
    for text, (value,) in zip(TEXTS, step(TEXTS), strict=True):
        token_ids = step.load_tokenizer()("<|start|>" + text, return_tensors="pt")["input_ids"]
        token_ids = token_ids.to(step.load_model().device)
        assert value == pytest.approx(step.load_model()(token_ids, labels=token_ids).loss.item(), rel=1e-4)
