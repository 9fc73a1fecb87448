"""The `stress` command."""

import shlex
from pathlib import Path
from typing import Any

import pandas as pd

from unshortcut.api.detector_specs import resolve_detector
from unshortcut.api.options import (
    Assignments,
    Column,
    Columns,
    Location,
    Names,
    PresetName,
    Size,
    define_command,
    parse_config,
    start_session,
)
from unshortcut.api.output_paths import prepare_output_directory, prepare_output_file
from unshortcut.api.result import Plan, Result, finish_run
from unshortcut.core.config import Config, DatasetConfig
from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.run import Run
from unshortcut.data.loader import Data, load_dataset, to_source_list
from unshortcut.data.output import write_table
from unshortcut.data.stream import stream_rows
from unshortcut.detectors.adapters.score_file import EXPORT_COLUMNS, get_text_id
from unshortcut.evaluation.stress_gates import check_stress_gates
from unshortcut.experiments.cost import estimate_cost
from unshortcut.experiments.stress import run_stress
from unshortcut.experiments.stress_plan import build_plan, count_workload, exclude_training_rows
from unshortcut.experiments.stress_variants import collect_texts, generate_attacks


@define_command
def stress(
    data: Data,
    detector: Any = None,
    out: Location | None = None,
    *,
    detector_fake: object = None,
    threshold: float | None = None,
    exclude: Data | None = None,
    export: Location | None = None,
    fail_under: float | None = None,
    fail_drop: float | None = None,
    by: Columns | None = None,
    text: Columns | None = None,
    label: Column | None = None,
    id: Column | None = None,
    fake: object = None,
    real: object = None,
    group: Column | None = None,
    split: Column | None = None,
    validation: Data | None = None,
    test: Data | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    shortcuts: Names | None = None,
    indicator: Assignments | None = None,
    attacks: Names | None = None,
    ready: Assignments | None = None,
    llm: Location | None = None,
    llm_url: str | None = None,
    llm_key_env: str | None = None,
    concurrency: int | None = None,
    prompts: Location | None = None,
    preset: PresetName | None = None,
    sample: Size | None = None,
    rows: Size | None = None,
    lead: Size | None = None,
    seed: int | None = None,
    examples: bool | None = None,
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Result | Plan | Path:
    """Test whether a trained detector's predictions change when only the style of a text changes.

    `detector` is a spec as on the command line, a function of a list of texts, or a fitted estimator.
    With `export` and no `detector`, the texts to score are written to that file and its path is returned.
    """
    config = parse_config(locals())
    if detector is None and export is None:
        raise InputError("Name the detector with --detector, or write the texts for it with --export FILE.")
    output_directory = None
    export_path = None
    if not dry_run:
        output_directory = None if detector is None else prepare_output_directory(out, "run", data, config)
        export_path = prepare_output_file(export, EXPORT_COLUMNS, data, config)
    dataset = load_dataset(data, config.select_group(DatasetConfig), config.cache)
    unseen_rows = _drop_excluded_rows(dataset, config)
    with start_session(config) as session:
        fitted = None if detector is None else resolve_detector(detector, config.detector_fake, session)
        plan = build_plan(unseen_rows, session, fitted.max_words if fitted else None, config.by)
        if dry_run:
            return estimate_cost(count_workload(plan, session, fitted), session)
        if fitted:
            fitted.check_responds(plan.sample.dataset.texts)
        attack_texts = generate_attacks(plan, session)
        if export_path:
            records = [(get_text_id(text), text) for text in collect_texts(plan, attack_texts)]
            write_table(export_path, [pd.DataFrame(records, columns=EXPORT_COLUMNS)])
        if fitted is None:
            return Path(str(export_path))
        summary, tables = run_stress(plan, attack_texts, fitted, session, dataset)
    gates = check_stress_gates(summary, config.fail_under, config.fail_drop)
    update = {"checks": [*gates, *summary.checks], "data_arguments": _format_data_arguments(data, config)}
    failures = list(dict.fromkeys(gate.message for gate in gates if gate.status != "passed"))
    return finish_run(Run(summary.model_copy(update=update), tables), output_directory, failures)


def _drop_excluded_rows(dataset: Dataset, config: Config) -> Dataset:
    if not config.exclude:
        return dataset
    try:
        training_texts = _read_texts(list(config.exclude), config.select_group(DatasetConfig))
    except InputError:  # the training files may name their text column differently
        training_texts = _read_texts(list(config.exclude), DatasetConfig())
    return exclude_training_rows(dataset, training_texts)


def _read_texts(data: Data, dataset_config: DatasetConfig) -> list[str]:
    return [text for _, texts in stream_rows(data, dataset_config, ()) for text in texts]


def _format_data_arguments(data: Data, config: Config) -> str:
    """Return the shell arguments that read `data` as `config` does. DATA stands for a DataFrame."""
    arguments = [_format_value(source) for source in to_source_list(data)]
    for name in DatasetConfig.model_fields:
        value = getattr(config, name)
        for item in value if isinstance(value, tuple) else [value]:
            if item is not None:
                arguments += [f"--{name}", _format_value(item)]
    return shlex.join(arguments)


def _format_value(value: object) -> str:
    return "DATA" if isinstance(value, pd.DataFrame) else str(value)
