"""The training loop of every network: Adam, class-balanced batches and early stopping."""

import math
import threading
from collections.abc import Callable, Sequence

import numpy as np
import torch

from unshortcut.core.presets import TrainingConfig
from unshortcut.core.types import Ints
from unshortcut.detectors.base import EpochCallback, Examples, Predictor
from unshortcut.detectors.networks.base import Network

MIN_EARLY_STOPPING_EPOCHS = 3
# Layers are initialised from torch's global generator, which threads share.
_initialization_lock = threading.Lock()


def train_network(
    build_network: Callable[[], Network],
    train: Examples,
    validation: Examples,
    seed: int,
    on_epoch_end: EpochCallback | None,
) -> Predictor:
    """Train the result of `build_network` on `train`, and keep the epoch that is best on `validation`.

    `seed` determines the initial weights, the batches and dropout. `on_epoch_end` observes each epoch.
    """
    network = _initialize_network(build_network, seed)
    config = network.config
    rng = np.random.default_rng(seed)
    optimizer = torch.optim.Adam(
        network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
    )
    best_accuracy = -1.0
    best_epoch = 0
    best_state = {}
    for epoch in range(config.max_epochs):
        rows = train.get_balanced_indices(rng)
        # Equal sizes, because a last batch of a few rows would take a noisy step at the full rate.
        batches = np.array_split(rows, math.ceil(len(rows) / config.batch_size))
        is_warmup = epoch < config.warmup_epochs
        loss = _run_epoch(network, optimizer, train, batches, is_warmup)
        if on_epoch_end:
            on_epoch_end(loss, network.predict_proba)
        if is_warmup:
            continue
        accuracy = _compute_balanced_accuracy(network, validation)
        if accuracy > best_accuracy:
            best_accuracy = accuracy
            best_epoch = epoch
            best_state = {name: value.clone() for name, value in network.state_dict().items()}
        cannot_improve = best_accuracy == 1 and not on_epoch_end
        if cannot_improve or _should_stop_early(epoch - best_epoch, len(batches), config):
            break
    network.load_state_dict(best_state)
    return network.predict_proba


def _initialize_network(build_network: Callable[[], Network], seed: int) -> Network:
    with _initialization_lock, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would reseed the caller's GPUs too
        network = build_network().to("cuda" if torch.cuda.is_available() else "cpu")
    network.generator = torch.Generator(network.device).manual_seed(seed)
    return network


def _run_epoch(
    network: Network,
    optimizer: torch.optim.Optimizer,
    train: Examples,
    batches: Sequence[Ints],
    is_warmup: bool,
) -> float:
    network.train()
    labels = torch.tensor(train.labels, dtype=torch.long, device=network.device)
    total_loss = 0.0
    for rows in batches:
        batch = network.collate_features([train.features[row] for row in rows])
        loss = network.compute_loss(batch, labels[rows], is_warmup)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total_loss += loss.item()
    return total_loss / len(batches)


def _compute_balanced_accuracy(network: Network, examples: Examples) -> float:
    is_correct = (network.predict_proba(examples.features) >= 0.5) == examples.labels
    return float(np.mean([is_correct[examples.labels == label].mean() for label in (0, 1)]))


def _should_stop_early(epochs_since_best: int, steps_per_epoch: int, config: TrainingConfig) -> bool:
    if epochs_since_best >= config.early_stopping_epochs:
        return True
    if config.early_stopping_steps is None or epochs_since_best < MIN_EARLY_STOPPING_EPOCHS:
        return False
    return epochs_since_best * steps_per_epoch >= config.early_stopping_steps
