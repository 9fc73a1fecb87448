"""The base class of detectors that train a network on the outputs of a frozen encoder."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from unshortcut.core.presets import TrainingConfig
from unshortcut.core.step import Runner
from unshortcut.core.types import Json
from unshortcut.detectors.base import Detector, EpochCallback, Examples, Predictor
from unshortcut.models.encoders import InferenceStep

if TYPE_CHECKING:
    from unshortcut.detectors.networks.base import Network


@dataclass(frozen=True)
class NeuralDetector(Detector):
    """Trains a network with the hyperparameters in `training` on the outputs of `encoder`."""

    encoder: InferenceStep
    training: TrainingConfig

    #: Identifies the network in cache keys.
    method: ClassVar[str]
    is_thread_safe = True
    fits_per_batch = 10

    @abstractmethod
    def build_network(self, features: Sequence[Any]) -> "Network":
        """Return an untrained network whose sizes match the training `features`."""

    def get_cache_config(self) -> Json:
        return {
            "detector": self.method,
            "encoder": self.encoder.get_cache_config(),
            "training": self.training.model_dump(),
        }

    def extract_features(self, texts: Sequence[str], runner: Runner) -> Sequence[Any]:
        return runner.run(self.encoder, texts)

    def fit(
        self, train: Examples, validation: Examples, seed: int, on_epoch_end: EpochCallback | None = None
    ) -> Predictor:
        from unshortcut.detectors.networks.training_loop import train_network

        return train_network(
            lambda: self.build_network(train.features), train, validation, seed, on_epoch_end
        )
