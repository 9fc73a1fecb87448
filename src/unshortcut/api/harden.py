"""The `harden` command."""

import shutil
from pathlib import Path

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
from unshortcut.api.output_paths import prepare_output_directory
from unshortcut.api.result import Plan, Result, finish_run
from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.hashing import hash_json
from unshortcut.core.run import Run
from unshortcut.core.schema.harden import HardenSummary
from unshortcut.data.loader import Data, load_dataset
from unshortcut.execution.cache import get_cache_directory
from unshortcut.experiments.cost import estimate_cost
from unshortcut.experiments.harden import run_fine_tuning_plan, run_linear_plan
from unshortcut.experiments.harden_plan import build_harden_plan, count_harden_workload
from unshortcut.mitigations.fine_tuning import FineTunedModel
from unshortcut.mitigations.saved import SavedModel
from unshortcut.reporting.model_card import build_model_card


@define_command
def harden(
    data: Data,
    out: Location | None = None,
    *,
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
    encoder: Location | None = None,
    fine_tune: Location | None = None,
    epochs: int | None = None,
    mitigations: Names | None = None,
    shortcuts: Names | None = None,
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
    threshold: float | None = None,
    examples: bool | None = None,
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Result | Plan:
    """Train a detector that ignores style, and save it with its card. `load(out)` opens it."""
    config = parse_config(locals())
    if out is None and not dry_run:
        raise InputError("Name the model directory with out. To train without saving, use HardenedDetector.")
    output_directory = None if dry_run else prepare_output_directory(out, "model", data, config)
    dataset = load_dataset(data, config.select_group(DatasetConfig), config.cache)
    with start_session(config) as session:
        plan = build_harden_plan(dataset, session)
        if output_directory is None:
            return estimate_cost(count_harden_workload(plan, session), session)
        if not plan.is_fine_tuned:
            return _save_run(*run_linear_plan(plan, session), output_directory)
        run_name = hash_json(str(output_directory.resolve()))
        state_directory = get_cache_directory(config.cache) / "fine-tuning" / run_name
        result = _save_run(*run_fine_tuning_plan(plan, session, state_directory), output_directory)
        shutil.rmtree(state_directory)
        return result


def _save_run(run: Run, model: SavedModel | FineTunedModel, output_directory: Path) -> Result:
    def write_model(directory: Path) -> None:
        assert isinstance(run.summary, HardenSummary)
        model.write(directory)
        card_path = directory / "README.md"
        card = build_model_card(run.summary, card_path.read_text(encoding="utf-8"))
        card_path.write_text(card, encoding="utf-8")

    return finish_run(run, output_directory, write_model=write_model)
