"""The resources of one command: its options, runner, LLM, styles and indicators."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version

from unshortcut.core.config import ExperimentConfig, RuntimeConfig
from unshortcut.core.errors import InputError
from unshortcut.core.presets import Preset, load_preset
from unshortcut.core.step import Item, Step, Value
from unshortcut.core.types import Json
from unshortcut.cues.indicators import Indicators
from unshortcut.execution import ray_executor
from unshortcut.execution.cache import Cache
from unshortcut.execution.runner import CachingRunner, Progress
from unshortcut.models.llm import Llm
from unshortcut.perturbations.rewriting.rewriter import Rewriter, create_rewriter
from unshortcut.perturbations.rewriting.styles import Styles

#: The keys of a cache config that identify a model's version.
MODEL_VERSION_KEYS = ("revision", "server", "precision")


@dataclass
class RecordingRunner(CachingRunner):
    """A runner that records in `models` every model that a result depends on, cached or not."""

    models: dict[str, Json] = field(default_factory=dict)

    def run(self, step: Step[Item, Value], items: Sequence[Item]) -> list[Value]:
        """Record the models of `step`, and return its value for each of `items`."""
        if items:
            self._record_models(step.get_cache_config())
        return super().run(step, items)

    def _record_models(self, cache_config: object) -> None:
        if not isinstance(cache_config, dict):
            return
        if "model" in cache_config:
            model_version = {key: cache_config[key] for key in MODEL_VERSION_KEYS if key in cache_config}
            self.models[cache_config["model"]] = model_version
        for value in cache_config.values():
            self._record_models(value)


@dataclass
class Session:
    """The options and runner of a command, and the resources that derive from them."""

    config: ExperimentConfig
    runtime: RuntimeConfig
    runner: RecordingRunner

    @cached_property
    def preset(self) -> Preset:
        """The defaults that `--preset` selects."""
        return load_preset(self.config.preset)

    @cached_property
    def styles(self) -> Styles:
        """The built-in styles and those of `--prompts`."""
        return Styles.load(self.config.prompts)

    @cached_property
    def llm(self) -> Llm | None:
        """The general LLM, or None under `--llm none`."""
        return Llm.from_spec(self.config.llm, self.preset.llm, self.config.llm_url, self.runtime.llm_key_env)

    @cached_property
    def rewriter(self) -> Rewriter | None:
        """The rewriter, or None under `--llm none`."""
        return create_rewriter(self.llm, self.styles, self.runner, self.config) if self.llm else None

    @cached_property
    def indicators(self) -> Indicators:
        """The preset's indicators, with the replacements of `--indicator`."""
        return Indicators(
            self.preset.indicators | self.config.indicator, self.preset.indicator_tokens, self.runner
        )

    def require_rewriter(self, purpose: str) -> Rewriter:
        """Return the rewriter, or raise an InputError whose message starts with `purpose`."""
        if self.rewriter is None:
            raise InputError(f"{purpose} needs an LLM. Remove --llm none.")
        return self.rewriter

    def get_provenance(self) -> Json:
        """Return the `rewrites` and `settings` fields of a summary."""
        versions = {"models": self.runner.models, "version": version("unshortcut")}
        return {
            "rewrites": self.rewriter.get_status_counts() if self.rewriter else [],
            "settings": self.config.model_dump(mode="json") | versions,
        }


@contextmanager
def open_session(
    config: ExperimentConfig, runtime: RuntimeConfig, progress: Progress, connect: bool = True
) -> Iterator[Session]:
    """Yield a session for `config` that reports to `progress`, on the cache of `runtime`.

    The Ray cluster of `runtime` is joined only if `connect` is true.
    """
    with ExitStack() as stack:
        cache = stack.enter_context(closing(Cache(runtime.cache)))
        runner = RecordingRunner(cache, progress, concurrency=runtime.concurrency)
        session = Session(config, runtime, runner)
        _ = session.llm, session.styles, session.indicators  # validates their options before any work
        if runtime.ray and connect:
            runner.cluster = stack.enter_context(ray_executor.connect_cluster(runtime.ray))
        yield session
