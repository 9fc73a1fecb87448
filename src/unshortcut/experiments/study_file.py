"""Reads the TOML file of a study."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from unshortcut.core.config import DatasetConfig, ExperimentConfig, FrozenModel, Seed
from unshortcut.core.errors import InputError
from unshortcut.core.resources import read_toml
from unshortcut.core.types import LABEL_NAMES
from unshortcut.core.validation import validate_model
from unshortcut.data.loader import parse_source, to_source_list

#: The only analysis that needs several datasets.
CROSS_DATASET = "cross-dataset"


class _Repetitions(FrozenModel):
    seeds: tuple[Seed, ...] = Field((), min_length=1)

    @field_validator("seeds")
    @classmethod
    def _reject_duplicates(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("list each seed once")
        return seeds


@dataclass(frozen=True)
class StudyEntry:
    """One dataset of a study, with its options. Empty `seeds` select the `seed` of `config`."""

    sources: list[str]
    dataset_config: DatasetConfig
    config: ExperimentConfig
    seeds: tuple[int, ...]
    is_cross_tested: bool


def read_study(path: Path, overrides: Mapping[str, Any]) -> dict[str, StudyEntry]:
    """Return the datasets of the study file at `path` by name.

    The options in `overrides` take precedence over a dataset's, and those over the top-level ones.
    """
    defaults = _normalize_keys(read_toml(path))
    datasets = defaults.pop("datasets", None)
    if isinstance(datasets, list) and all(isinstance(name, str) for name in datasets):
        datasets = {name: {} for name in datasets}
    if not (
        datasets
        and isinstance(datasets, dict)
        and all(isinstance(table, dict) for table in datasets.values())
    ):
        raise InputError(
            f'{path} names no dataset. Add a table such as [datasets.mine] with data = "posts.csv".'
        )
    return {
        name: _parse_entry(
            name, _resolve_paths(defaults | _normalize_keys(table), path) | dict(overrides), path
        )
        for name, table in datasets.items()
    }


def _normalize_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _parse_entry(name: str, options: dict[str, Any], study_path: Path) -> StudyEntry:
    def pop_options(model: type[FrozenModel]) -> dict[str, Any]:
        return {key: options.pop(key) for key in options.keys() & model.model_fields.keys()}

    location = f"{study_path.name}, dataset {name}"
    sources = options.pop("data", [name])
    dataset_config = validate_model(DatasetConfig, pop_options(DatasetConfig), location)
    repetitions = validate_model(_Repetitions, pop_options(_Repetitions), location)
    config = validate_model(ExperimentConfig, options, location)
    analyses = tuple(analysis for analysis in config.analyses if analysis != CROSS_DATASET)
    return StudyEntry(
        sources,
        dataset_config,
        config.model_copy(update={"analyses": analyses}),
        repetitions.seeds,
        is_cross_tested=CROSS_DATASET in config.analyses or "all" in config.analyses,
    )


def _resolve_paths(options: dict[str, Any], study_path: Path) -> dict[str, Any]:
    resolved = dict(options)
    for key in options.keys() & {"data", "validation", "test"}:
        resolved[key] = [_resolve_source(str(source), study_path) for source in to_source_list(options[key])]
    for key in options.keys() & {"prompts", "sentiment_set"}:
        resolved[key] = _resolve_source(str(options[key]), study_path)
    return resolved


def _resolve_source(source: str, study_path: Path) -> str:
    """Resolve a relative path against the study file's directory, and then against UNSHORTCUT_DATA."""
    label, path = parse_source(source)
    prefix = "" if label is None else f"{LABEL_NAMES[label]}="
    for root in (study_path.parent, os.environ.get("UNSHORTCUT_DATA")):
        if root and Path(root, path).exists():
            return f"{prefix}{Path(root, path)}"
    return source
