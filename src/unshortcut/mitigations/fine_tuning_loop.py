"""The resumable training loop of `harden --fine-tune`.

For a row with text x, label y and a view v that is sampled anew in each epoch, the loss is

    w_y · (CE(x, y) + CE(v, y) + λ · (KL(p_x ‖ p_v) + KL(p_v ‖ p_x))) / 2

where w_y gives both classes the same total weight. A row without views has the loss w_y · CE(x, y).
"""

import copy
import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy

from unshortcut.core.errors import ModelError
from unshortcut.core.files import create_temporary_path
from unshortcut.core.types import LABEL_NAMES
from unshortcut.execution.runner import Progress
from unshortcut.mitigations.fine_tuning import FineTuningConfig, has_trained_head
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.runtime import loading
from unshortcut.models.runtime.forward import tokenize_items

logger = logging.getLogger(__name__)

SAVE_INTERVAL_SECONDS = 120
REFERENCE_HIDDEN_SIZE = 768
#: Bounds activation memory. Gradients accumulate over the forward passes of one batch.
TOKENS_PER_FORWARD_PASS = {"cpu": 1024, "mps": 2048, "cuda": 8192}
ORIENTATION_ROWS_PER_CLASS = 32

Encoding = dict[str, list[int]]


@dataclass(frozen=True)
class TrainingRows:
    """Parallel lists of `texts`, their `labels` and their `views`."""

    texts: list[str]
    labels: list[int]
    views: list[list[str]]


def compute_row_losses(logits: Tensor, labels: Tensor, consistency_weight: float) -> Tensor:
    """Return the unweighted loss of each row, with `consistency_weight` as λ.

    `logits` has shape (row, version, class), with the text first and then any view. `labels` is (row,).
    """
    version_labels = labels[:, None].expand(-1, logits.shape[1])
    classification = cross_entropy(logits.transpose(1, 2), version_labels, reduction="none").mean(dim=1)
    text_log_p = logits[:, 0].log_softmax(dim=1)
    view_log_p = logits[:, -1].log_softmax(dim=1)
    divergence = ((text_log_p.exp() - view_log_p.exp()) * (text_log_p - view_log_p)).sum(dim=1)
    return classification + consistency_weight * divergence / 2


class FineTuner:
    """Trains `checkpoint` on `rows` with the hyperparameters in `config`."""

    def __init__(self, checkpoint: Checkpoint, rows: TrainingRows, config: FineTuningConfig) -> None:
        self.checkpoint = checkpoint
        self.rows = rows
        self.config = config
        self.device = loading.select_device()
        with self._fork_rng():
            self._seed_torch(config.seed)
            self.model = _load_classifier(checkpoint).to(self.device)
        self.tokenizer = _load_padding_tokenizer(checkpoint, self.model)
        self.max_tokens = min(config.max_tokens, loading.get_max_input_tokens(self.model, self.tokenizer))
        self.tokenizer.model_max_length = self.max_tokens  # the limit of a pipeline with truncation=True
        if has_trained_head(checkpoint):
            self._orient_head()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), weight_decay=config.weight_decay)
        class_counts = np.bincount(rows.labels, minlength=2)
        self.class_weights = torch.tensor(len(rows.labels) / (2 * class_counts), dtype=torch.float32)
        self.steps_per_epoch = math.ceil(len(rows.texts) / config.batch_size)
        self.step_count = config.epochs * self.steps_per_epoch

    def train(self, state_path: Path, progress: Progress) -> None:
        """Resume from `state_path` if it exists, save it periodically, and report steps to `progress`."""
        first_step = self._load_state(state_path) if state_path.exists() else 0
        last_save_time = time.monotonic()
        title = f"Fine-tuning {self.checkpoint.short_name} on {self.device.type}"
        self.model.train()
        with self._fork_rng(), progress(title, self.step_count - first_step) as advance:
            for step in range(first_step, self.step_count):
                self._run_step(step)
                if time.monotonic() - last_save_time >= SAVE_INTERVAL_SECONDS:
                    self._save_state(state_path, step + 1)
                    last_save_time = time.monotonic()
                advance(1)
        self.model.eval()

    def _fork_rng(self) -> Any:
        return torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else [])

    def _seed_torch(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def _run_step(self, step: int) -> None:
        # All randomness derives from the step's index, so a resumed run equals an uninterrupted one.
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.config.seed, epoch]).permutation(len(self.rows.texts))
        batch = np.array_split(order, self.steps_per_epoch)[batch_index]
        rng = np.random.default_rng([self.config.seed, epoch, batch_index + 1])
        self._seed_torch(int(rng.integers(2**31)))
        encodings = {int(row): self._encode_texts(self._sample_versions(row, rng)) for row in batch}
        for rows in _split_batch(encodings, TOKENS_PER_FORWARD_PASS[self.device.type]):
            logits = self._compute_logits([encoding for row in rows for encoding in encodings[row]])
            labels = torch.tensor([self.rows.labels[row] for row in rows])
            weights = self.class_weights[labels].to(self.device)
            losses = compute_row_losses(
                logits.view(len(rows), -1, 2), labels.to(self.device), self.config.consistency_weight
            )
            ((weights * losses).sum() / len(batch)).backward()
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.config.max_gradient_norm)
        if not norm.isfinite():
            raise ModelError(
                f"Fine-tuning {self.checkpoint.name} diverged at step {step + 1}. Try another --seed."
            )
        for group in self.optimizer.param_groups:
            group["lr"] = self._get_learning_rate(step)
        self.optimizer.step()
        self.optimizer.zero_grad()

    def _get_learning_rate(self, step: int) -> float:
        """Linear warm-up, then linear decay."""
        peak_rate = self.config.learning_rate * REFERENCE_HIDDEN_SIZE / self.model.config.hidden_size
        warmup_steps = math.ceil(self.config.warmup_fraction * self.step_count)
        if step < warmup_steps:
            return peak_rate * (step + 1) / warmup_steps
        return peak_rate * (self.step_count - step) / (self.step_count - warmup_steps)

    def _sample_versions(self, row: int, rng: np.random.Generator) -> list[str]:
        views = self.rows.views[row]
        if not views:
            return [self.rows.texts[row]]
        return [self.rows.texts[row], views[rng.integers(len(views))]]

    def _encode_texts(self, texts: Sequence[str]) -> list[Encoding]:
        columns = tokenize_items(self.tokenizer, texts, self.max_tokens)
        return [{name: values[index] for name, values in columns.items()} for index in range(len(texts))]

    def _compute_logits(self, encodings: list[Encoding]) -> Tensor:
        inputs = self.tokenizer.pad(encodings, return_tensors="pt").to(self.device)
        uses_bfloat16 = self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=uses_bfloat16):
            return self.model(**inputs).logits.float()

    @torch.no_grad()
    def _orient_head(self) -> None:
        """Swap the outputs of a trained head whose class 0 is fake. Names such as LABEL_0 do not say."""
        self.model.eval()
        mean_scores = []
        for label in (0, 1):
            rows = np.flatnonzero(np.array(self.rows.labels) == label)[:ORIENTATION_ROWS_PER_CLASS]
            encodings = self._encode_texts([self.rows.texts[row] for row in rows])
            logits = torch.cat([self._compute_logits([encoding]) for encoding in encodings])
            mean_scores.append(float(logits.softmax(dim=1)[:, 1].mean()))
        if mean_scores[1] < mean_scores[0]:
            logger.debug("Swapping the two classes of %s", self.checkpoint.name)
            linear_layers = [module for module in self.model.modules() if isinstance(module, torch.nn.Linear)]
            output_layer = next(layer for layer in reversed(linear_layers) if layer.out_features == 2)
            for parameter in output_layer.parameters():
                parameter.copy_(parameter.flip(0))

    def _save_state(self, path: Path, completed_steps: int) -> None:
        tensors = {"completed_steps": torch.tensor(completed_steps)}
        for index, parameter in enumerate(self.model.parameters()):
            tensors[f"weights.{index}"] = parameter.detach().contiguous()
            for name, value in self.optimizer.state.get(parameter, {}).items():
                tensors[f"optimizer.{index}.{name}"] = value.contiguous()
        with create_temporary_path(path) as temporary_path:
            save_file(tensors, temporary_path)
            temporary_path.replace(path)

    @torch.no_grad()
    def _load_state(self, path: Path) -> int:
        tensors = load_file(path)
        for index, parameter in enumerate(self.model.parameters()):
            parameter.copy_(tensors[f"weights.{index}"])
        optimizer_state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in tensors.items():
            if key.startswith("optimizer."):
                _, parameter_index, name = key.split(".")
                optimizer_state[int(parameter_index)][name] = value.clone()
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": optimizer_state})
        completed_steps = int(tensors["completed_steps"])
        logger.info("Resuming fine-tuning after step %d of %d.", completed_steps, self.step_count)
        return completed_steps


def _load_classifier(checkpoint: Checkpoint) -> Any:
    """Load `checkpoint` with a two-class head, which is new unless it already has one."""
    return loading.load_pretrained(
        transformers.AutoModelForSequenceClassification,
        checkpoint,
        use_safetensors=True,
        dtype=torch.float32,
        id2label=dict(enumerate(LABEL_NAMES)),
        label2id={name: index for index, name in enumerate(LABEL_NAMES)},
        problem_type="single_label_classification",
        ignore_mismatched_sizes=True,
    )


def _load_padding_tokenizer(checkpoint: Checkpoint, model: Any) -> Any:
    tokenizer = copy.deepcopy(loading.load_tokenizer(checkpoint))  # the loaded one is shared
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
    return tokenizer


def _split_batch(encodings: dict[int, list[Encoding]], token_budget: int) -> Iterator[list[int]]:
    """Yield groups of rows with the same number of versions, whose padded size fits `token_budget`."""
    widths = {row: max(len(version["input_ids"]) for version in encodings[row]) for row in encodings}
    for version_count in (1, 2):
        rows = [row for row in encodings if len(encodings[row]) == version_count]
        rows.sort(key=widths.__getitem__, reverse=True)
        while rows:
            row_count = max(1, token_budget // max(1, version_count * widths[rows[0]]))
            yield rows[:row_count]
            rows = rows[row_count:]
