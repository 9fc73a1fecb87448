import numpy as np
import pytest
import torch
import transformers

from unshortcut.core.presets import TrainingConfig
from unshortcut.detectors.base import Examples
from unshortcut.detectors.networks import catch, disc
from unshortcut.detectors.networks.heads import HeadNetwork
from unshortcut.models.checkpoint import Checkpoint

CONFIG = TrainingConfig(hidden_size=16, dropout=0.3, learning_rate=1e-3, batch_size=8)
LABELS = torch.tensor([0, 1, 0, 1])


def test_the_minority_class_is_oversampled():
    examples = Examples([0] * 100, np.array([1] * 3 + [0] * 97))
    rows = examples.get_balanced_indices(np.random.default_rng(0))
    assert (rows < 3).sum() == (rows >= 3).sum() == 97


def test_cmtr_has_a_projection_for_each_view():
    network = HeadNetwork(CONFIG, input_size=4, view_count=3).eval()
    network(torch.rand(2, 3, 4)).sum().backward()
    assert len({round(float(layer.weight.grad.sum()), 6) for layer in network.projections}) == 3


def test_disc_links_a_window_and_excludes_padding():
    adjacency = disc.build_adjacency(torch.arange(14)[None] < 13)[0]
    assert adjacency[0].tolist() == [0] + [2] * 9 + [1, 0, 0, 0]
    assert adjacency[13].sum() == adjacency[:, 13].sum() == 0


def test_disc_upweights_bias_conflicting_rows():
    labels = torch.tensor([1, 1])
    bias_logits = torch.tensor([[-4.0, 4.0], [4.0, -4.0]], requires_grad=True)
    aligned, conflicting = disc.compute_conflict_weights(torch.zeros(2, 2), bias_logits, labels)
    assert aligned < 0.01 < 0.9 < conflicting
    disc.compute_gce_loss(bias_logits, labels).backward()
    assert bias_logits.grad[1].abs().max() < 0.01  # cross-entropy would give 0.5


def test_disc_trains_its_masker_and_swaps_only_after_warmup():
    network = disc.DiscNetwork(CONFIG, input_size=8).eval()
    network.generator = torch.Generator().manual_seed(0)
    batch = network.collate_features([np.random.default_rng(row).random((5 + row, 8)) for row in range(4)])
    warmup_loss = network.compute_loss(batch, LABELS, is_warmup=True)
    assert network.compute_loss(batch, LABELS, is_warmup=False) > 5 * warmup_loss
    network(batch).sum().backward()
    assert network.masker.projection.weight.grad.abs().sum() > 0
    assert network.bias_encoder.projection.weight.grad is None


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_catch_reconstructs_from_its_latent_and_cannot_copy(tmp_path, is_pretrained):
    features = [(np.random.default_rng(row).random(8), [5, 6, 7, 8 + row]) for row in range(4)]
    config = transformers.BartConfig(
        vocab_size=20,
        d_model=16,
        encoder_layers=1,
        decoder_layers=1,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
    )
    bart = transformers.BartModel(config)
    bart.save_pretrained(tmp_path)
    network = catch.CatchNetwork(CONFIG, features, Checkpoint(str(tmp_path)) if is_pretrained else None)
    network.generator = torch.Generator().manual_seed(0)
    assert network.decoder.layers[0].fc1.weight.equal(bart.decoder.layers[0].fc1.weight) == is_pretrained
    latent = torch.rand(1, CONFIG.hidden_size + catch.GROUP_COUNT)
    token_ids = torch.tensor([[4, 5, 6]])
    logits = network.compute_token_logits(latent, token_ids)
    assert logits.equal(network.compute_token_logits(latent, torch.tensor([[4, 5, 7]])))
    assert not logits.equal(network.compute_token_logits(latent + 1, token_ids))
    network.compute_loss(network.collate_features(features), LABELS, is_warmup=False).backward()
    for layer in (network.log_std, network.group_classifier[0], network.token_head):
        assert layer.weight.grad.abs().sum() > 0
    assert network.predict_proba(features).tolist() == network.predict_proba(features).tolist()
