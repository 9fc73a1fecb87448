"""The `study` command."""

from contextlib import ExitStack
from pathlib import Path

from unshortcut.api.options import (
    Location,
    PresetName,
    Size,
    define_command,
    parse_config,
    start_session,
)
from unshortcut.api.output_paths import prepare_output_directory
from unshortcut.api.result import Plan, Result, finish_run
from unshortcut.core.config import ExperimentConfig
from unshortcut.data.loader import load_dataset
from unshortcut.experiments.audit import execute_plan
from unshortcut.experiments.audit_plan import build_plan, count_work
from unshortcut.experiments.audit_summary import summarize_audit
from unshortcut.experiments.cost import estimate_cost, sum_estimates
from unshortcut.experiments.study import count_cross_dataset_work, merge_runs, score_across_datasets
from unshortcut.experiments.study_file import read_study


@define_command
def study(
    path: Location,
    out: Location | None = None,
    *,
    llm: Location | None = None,
    llm_url: str | None = None,
    llm_key_env: str | None = None,
    concurrency: int | None = None,
    prompts: Location | None = None,
    preset: PresetName | None = None,
    sample: Size | None = None,
    seed: int | None = None,
    examples: bool | None = None,
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Result | Plan:
    """Run the grid that a TOML file describes, and write the paper's tables."""
    config = parse_config(locals())
    entries = read_study(Path(path), config.select_group(ExperimentConfig).model_dump(exclude_unset=True))
    output_directory = None if dry_run else prepare_output_directory(out, "run", [], config)
    with ExitStack() as stack:
        sessions = {}
        plans = {}
        for name, entry in entries.items():  # every dataset is validated before any is run
            dataset = load_dataset(entry.sources, entry.dataset_config, config.cache)
            sessions[name] = stack.enter_context(start_session(config, entry.config))
            plans[name] = build_plan(dataset, sessions[name], entry.seeds)
        cross_tested = {name: plan for name, plan in plans.items() if entries[name].is_cross_tested}
        if dry_run:
            workloads = {name: count_work(plan, sessions[name]) for name, plan in plans.items()}
            for name, plan in cross_tested.items():
                workloads[name] += count_cross_dataset_work(plan)
            return sum_estimates([estimate_cost(workloads[name], sessions[name]) for name in plans])
        runs = {
            name: summarize_audit(execute_plan(plans[name], session), session)
            for name, session in sessions.items()
        }
        cross_dataset = list(score_across_datasets(cross_tested, sessions))
    return finish_run(merge_runs(Path(path).name, runs, cross_dataset), output_directory)
