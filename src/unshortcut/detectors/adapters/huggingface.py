"""Adapts a Hugging Face sequence classifier."""

from collections.abc import Sequence

from unshortcut.core.step import Runner
from unshortcut.detectors.adapters.decoding import Output, decode_batch
from unshortcut.detectors.adapters.fitted import FittedDetector, estimate_word_limit
from unshortcut.detectors.adapters.outputs import OutputParser
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Classify

#: Applies only to a model that declares no lower limit.
MAX_TOKENS = 8192


def adapt_classifier(name: str, fake_labels: Sequence[str], runner: Runner) -> FittedDetector:
    """Return the checkpoint `name` as a detector whose classes `fake_labels` are fake, run by `runner`."""
    # float32, so that the scores are those of the user's own deployment.
    step = Classify(Checkpoint(name), MAX_TOKENS, "float32")
    parser = OutputParser(fake_labels, step.labels, is_multi_label=step.activation != "softmax")
    parser.check_classes()

    def classify_texts(texts: Sequence[str]) -> list[Output]:
        return decode_batch(runner.run(step, texts), len(texts))

    return FittedDetector(name, classify_texts, parser, max_words=estimate_word_limit(step.get_token_limit()))
