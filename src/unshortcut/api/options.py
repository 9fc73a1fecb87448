"""Connects the Python functions' keywords to `Config`."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeVar

from unshortcut.core.commands import COMMANDS
from unshortcut.core.config import Config, ExperimentConfig, RuntimeConfig
from unshortcut.core.errors import InputError
from unshortcut.core.validation import validate_model

if TYPE_CHECKING:
    from unshortcut.experiments.session import Session

Location = str | PathLike[str]
Names = str | Sequence[str]
Size = int | Literal["all"]
Column = str | int
Columns = Column | Sequence[Column]
PresetName = Literal["default", "paper"]
Assignments = Mapping[str, Any] | Names

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def define_command(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Append each parameter's help to the docstring of `function`, and reject other commands' options."""
    name = function.__name__
    parameters = inspect.signature(function).parameters
    descriptions = COMMANDS[name].describe_parameters()

    @functools.wraps(function)
    def call_command(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        for keyword in sorted(keywords.keys() - parameters.keys()):
            hint = "".join(f" Did you mean {match}?" for match in get_close_matches(keyword, parameters, 1))
            raise InputError(f"{name} has no option {keyword}.{hint}")
        return function(*arguments, **keywords)

    lines = [f"    {parameter}: {description}" for parameter, description in descriptions.items()]
    if lines:
        call_command.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *lines])
    return call_command


def parse_config(keywords: Mapping[str, Any]) -> Config:
    """Validate the options among `keywords`, usually a command's `locals()`. None selects the default."""
    options = {
        name: value for name, value in keywords.items() if name in Config.model_fields and value is not None
    }
    return validate_model(Config, options, "the options")


@contextmanager
def start_session(config: Config, experiment: ExperimentConfig | None = None) -> Iterator["Session"]:
    """Open the cache and the cluster of `config`. `experiment` replaces its experiment options."""
    from unshortcut.execution.runner import ignore_progress
    from unshortcut.experiments.session import open_session
    from unshortcut.reporting.progress import show_progress

    with open_session(
        experiment or config.select_group(ExperimentConfig),
        config.select_group(RuntimeConfig),
        show_progress if config.progress else ignore_progress,
        connect=not config.dry_run,
    ) as session:
        yield session
