"""Trains the distilled rewriter, a LoRA adapter on SmolLM2-135M-Instruct.

    python training/train_rewriter.py OUTPUT_DIRECTORY --epochs 3

The same command resumes an interrupted run from the checkpoint in OUTPUT_DIRECTORY.
"""

import argparse
import json
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from peft.tuners.lora import LoraLayer
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

from corpus_pairs import CORPUS_DIRECTORY, PairGroup, build_epoch, load_records
from unshortcut.models.distilled.step import BASE_CHECKPOINT, PROMPT_PREFIX, PROMPT_SUFFIX
from unshortcut.models.runtime.quantization import Int8Linear

IGNORED_LABEL = -100
WARMUP_STEPS = 20
CHECKPOINT_INTERVAL_SECONDS = 240

logger = logging.getLogger("train_rewriter")


@dataclass
class PackedSequence:
    """Pair groups in one row, without padding. Branch 0 of a group is its input text."""

    token_ids: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    group_ids: list[int] = field(default_factory=list)
    branch_ids: list[int] = field(default_factory=list)

    def add_group(self, group: PairGroup, tokenizer: Any) -> None:
        """Append the text of `group` once, then one branch for each of its targets."""
        group_id = len(self.token_ids)
        text_ids = tokenizer.encode(PROMPT_PREFIX + group.text, add_special_tokens=False)
        self._add_branch(text_ids, [], 0, group_id, 0)
        for branch_id, (style, target) in enumerate(group.targets.items(), 1):
            suffix_ids = tokenizer.encode(PROMPT_SUFFIX.format(style=style), add_special_tokens=False)
            target_ids = tokenizer.encode(target, add_special_tokens=False)
            labels = [*target_ids, tokenizer.eos_token_id]
            self._add_branch(suffix_ids + target_ids, labels, len(text_ids), group_id, branch_id)

    def _add_branch(
        self, token_ids: list[int], labels: list[int], first_position: int, group_id: int, branch_id: int
    ) -> None:
        self.token_ids += token_ids
        self.labels += [IGNORED_LABEL] * (len(token_ids) - len(labels)) + labels
        self.positions += range(first_position, first_position + len(token_ids))
        self.group_ids += [group_id] * len(token_ids)
        self.branch_ids += [branch_id] * len(token_ids)

    @property
    def label_count(self) -> int:
        """The number of tokens that have a loss."""
        return len(self.labels) - self.labels.count(IGNORED_LABEL)

    def build_attention_mask(self, device: torch.device) -> Tensor:
        """Return the tree mask: a token attends to its group's text and to its own branch, causally."""
        groups = torch.tensor(self.group_ids, device=device)
        branches = torch.tensor(self.branch_ids, device=device)
        is_visible = (groups[:, None] == groups) & ((branches[:, None] == branches) | (branches == 0))
        return is_visible.tril()[None, None]


@dataclass
class TrainingState:
    """The position of a run in its data and in its time limit."""

    step: int = 0
    epoch: int = 0
    batch_index: int = 0
    token_count: int = 0
    elapsed_seconds: float = 0.0


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: "FrozenInt8Linear") -> Tensor:
        context.layer = layer
        return layer.product(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed_product(gradient), None


class FrozenInt8Linear(nn.Module):
    """A frozen `weight` whose forward and backward products use the package's int8 CPU kernel."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.product = Int8Linear(weight, None)
        self.transposed_product = Int8Linear(weight.T.contiguous(), None)

    def forward(self, inputs: Tensor) -> Tensor:
        """Multiply `inputs` by the transposed weight."""
        return _FrozenProduct.apply(inputs, self)


def build_model(base_model: str, rank: int, use_int8: bool) -> Any:
    """Load `base_model` with a new adapter of `rank`. `use_int8` quantises the frozen layers, on the CPU."""
    base = AutoModelForCausalLM.from_pretrained(base_model, dtype=torch.float32, attn_implementation="sdpa")
    model = get_peft_model(base, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear"))
    if not use_int8:
        return model.to("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.quantized.engine = "fbgemm"
    for layer in [module for module in model.modules() if isinstance(module, LoraLayer)]:
        layer.base_layer = FrozenInt8Linear(layer.base_layer.weight)
    # Softmax ignores the mean row. Left in, it turns rounding error into a bias of the gradient.
    base.lm_head = FrozenInt8Linear(base.lm_head.weight - base.lm_head.weight.mean(0))
    return model


def pack_groups(groups: Sequence[PairGroup], tokenizer: Any, min_tokens: int) -> Iterator[PackedSequence]:
    """Yield `groups` in order, in sequences that are closed as soon as they hold `min_tokens`."""
    sequence = PackedSequence()
    for group in groups:
        sequence.add_group(group, tokenizer)
        if len(sequence.token_ids) >= min_tokens:
            yield sequence
            sequence = PackedSequence()
    if sequence.token_ids:
        yield sequence


def compute_loss(model: Any, sequence: PackedSequence) -> Tensor:
    """Return the summed cross-entropy of `model` on `sequence`. Only targets reach the output layer."""
    base = model.get_base_model()
    labels = torch.tensor(sequence.labels, device=base.device)
    hidden_states = base.model(
        input_ids=torch.tensor([sequence.token_ids], device=base.device),
        position_ids=torch.tensor([sequence.positions], device=base.device),
        attention_mask=sequence.build_attention_mask(base.device),
        use_cache=False,
    ).last_hidden_state[0]
    has_label = labels != IGNORED_LABEL
    logits = base.lm_head(hidden_states[has_label])
    return nn.functional.cross_entropy(logits, labels[has_label], reduction="sum")


@torch.no_grad()
def compute_mean_loss(model: Any, sequences: Sequence[PackedSequence]) -> float:
    """Return the cross-entropy of `model` per target token of `sequences`."""
    total_loss = sum(float(compute_loss(model, sequence)) for sequence in sequences)
    return total_loss / max(1, sum(sequence.label_count for sequence in sequences))


def run_step(model: Any, optimizer: torch.optim.Optimizer, batch: Sequence[PackedSequence]) -> float:
    """Update `model` with `optimizer` on `batch`, and return the loss per target token."""
    label_count = sum(sequence.label_count for sequence in batch)
    mean_loss = 0.0
    for sequence in batch:
        loss = compute_loss(model, sequence) / label_count
        loss.backward()
        mean_loss += loss.item()
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
    optimizer.step()
    optimizer.zero_grad()
    return mean_loss


def save_checkpoint(model: Any, optimizer: Any, state: TrainingState, output_directory: Path) -> None:
    """Write the adapter of `model` in peft's format, and `optimizer` and `state` for resuming."""
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    temporary_path = output_directory / "checkpoint.tmp"
    save_file({name: weight.half().cpu() for name, weight in weights.items()}, temporary_path)
    temporary_path.replace(output_directory / "adapter_model.safetensors")
    model.peft_config["default"].save_pretrained(output_directory)
    checkpoint = {"weights": weights, "optimizer": optimizer.state_dict(), "state": asdict(state)}
    torch.save(checkpoint, temporary_path)
    temporary_path.replace(output_directory / "checkpoint.pt")


def load_checkpoint(model: Any, optimizer: Any, output_directory: Path) -> TrainingState:
    """Restore `model` and `optimizer` from `output_directory`, if it has a checkpoint."""
    path = output_directory / "checkpoint.pt"
    if not path.exists():
        return TrainingState()
    checkpoint = torch.load(path, map_location="cpu")
    set_peft_model_state_dict(model, checkpoint["weights"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    return TrainingState(**checkpoint["state"])


def train_adapter(arguments: argparse.Namespace) -> None:
    """Train until `arguments.epochs` or `arguments.max_minutes` is reached, whichever is first."""
    torch.manual_seed(arguments.seed)
    records = load_records(arguments.corpus_directory)
    training_records = [record for record in records if not record.is_validation]
    validation_groups = build_epoch([record for record in records if record.is_validation], 0)
    tokenizer = AutoTokenizer.from_pretrained(arguments.base_model)
    validation_sequences = list(pack_groups(validation_groups, tokenizer, arguments.sequence_tokens))
    model = build_model(arguments.base_model, arguments.rank, arguments.int8)
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    state = load_checkpoint(model, optimizer, arguments.output_directory)
    start_time = time.monotonic() - state.elapsed_seconds
    checkpoint_seconds = state.elapsed_seconds
    max_seconds = 60 * arguments.max_minutes
    validation_loss = None
    while state.epoch < arguments.epochs and state.elapsed_seconds < max_seconds:
        groups = build_epoch(training_records, state.epoch, arguments.seed)
        sequences = list(pack_groups(groups, tokenizer, arguments.sequence_tokens))
        size = arguments.sequences_per_step
        batches = [sequences[index : index + size] for index in range(0, len(sequences), size)]
        pair_count = sum(len(group.targets) for group in groups)
        logger.info("epoch %d: %d pairs in %d steps", state.epoch, pair_count, len(batches))
        while state.batch_index < len(batches) and state.elapsed_seconds < max_seconds:
            epoch_progress = (state.epoch + state.batch_index / len(batches)) / arguments.epochs
            progress = max(epoch_progress, state.elapsed_seconds / max_seconds)
            schedule = min((state.step + 1) / WARMUP_STEPS, 1 - progress)
            optimizer.param_groups[0]["lr"] = arguments.learning_rate * schedule
            loss = run_step(model, optimizer, batches[state.batch_index])
            state.token_count += sum(len(sequence.token_ids) for sequence in batches[state.batch_index])
            state.step += 1
            state.batch_index += 1
            state.elapsed_seconds = time.monotonic() - start_time
            if state.step % 10 == 0:
                logger.info("%s loss %.3f", state, loss)
            if state.elapsed_seconds - checkpoint_seconds > CHECKPOINT_INTERVAL_SECONDS:
                save_checkpoint(model, optimizer, state, arguments.output_directory)
                checkpoint_seconds = state.elapsed_seconds
        if state.batch_index >= len(batches):
            state.epoch += 1
            state.batch_index = 0
        save_checkpoint(model, optimizer, state, arguments.output_directory)
        validation_loss = compute_mean_loss(model, validation_sequences)
        logger.info("validation loss %.4f", validation_loss)
    if validation_loss is not None:
        summary = asdict(state) | {"record_count": len(training_records), "validation_loss": validation_loss}
        (arguments.output_directory / "training.json").write_text(json.dumps(summary, indent=2) + "\n")


def parse_arguments() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--corpus-directory", type=Path, default=CORPUS_DIRECTORY)
    parser.add_argument("--base-model", default=BASE_CHECKPOINT.name)
    parser.add_argument("--rank", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--max-minutes", type=float, default=float("inf"), help="also ends the decay")
    parser.add_argument("--learning-rate", type=float, default=8e-4)
    parser.add_argument("--sequence-tokens", type=int, default=160)
    parser.add_argument("--sequences-per-step", type=int, default=3)
    parser.add_argument("--int8", action="store_true", help="run the frozen layers in int8, on the CPU")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    """Train with the command line's arguments."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    arguments = parse_arguments()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)
    train_adapter(arguments)


if __name__ == "__main__":
    main()
