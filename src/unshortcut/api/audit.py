"""The `audit` command."""

from collections.abc import Sequence
from dataclasses import replace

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
from unshortcut.core.config import Config, DatasetConfig
from unshortcut.core.log import log_result
from unshortcut.core.schema.cues import DataCheckSummary
from unshortcut.data.loader import Data, load_dataset
from unshortcut.evaluation.cue_gate import check_cue_gate
from unshortcut.experiments.audit import execute_plan
from unshortcut.experiments.audit_plan import build_plan, count_work
from unshortcut.experiments.audit_summary import summarize_audit
from unshortcut.experiments.cost import estimate_cost
from unshortcut.reporting.findings.cues import build_cue_findings, build_cue_headline, build_leakage_findings


@define_command
def audit(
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
    shortcuts: Names | None = None,
    indicator: Assignments | None = None,
    attacks: Names | None = None,
    ready: Assignments | None = None,
    detectors: Names | None = None,
    mitigations: Names | None = None,
    encoder: Location | None = None,
    analyses: Names | None = None,
    sentiment_set: Location | None = None,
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
    fail_on_cue: bool | Names = False,
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Result | Plan:
    """Find the shortcuts in labelled data, and measure what they do to a detector."""
    return run_audit(data, out, parse_config(locals()))


def run_audit(data: Data, out: Location | None, config: Config, notes: Sequence[str] = ()) -> Result | Plan:
    """Audit `data` under `config` into the run directory `out`. The report starts with `notes`."""
    output_directory = None if config.dry_run else prepare_output_directory(out, "run", data, config)
    dataset = load_dataset(data, config.select_group(DatasetConfig), config.cache)
    accepted_cues = config.fail_on_cue if isinstance(config.fail_on_cue, tuple) else ()
    with start_session(config) as session:
        plan = build_plan(replace(dataset, notes=[*notes, *dataset.notes]), session)
        if config.dry_run:
            return estimate_cost(count_work(plan, session), session)
        results = execute_plan(plan, session, _log_cue_findings if plan.llm_rows else None)
        run = summarize_audit(results, session, accepted_cues)
    failures = [] if config.fail_on_cue is False else check_cue_gate(results.data_checks, accepted_cues)
    return finish_run(run, output_directory, failures)


def _log_cue_findings(data_checks: DataCheckSummary) -> None:
    """Rewriting takes minutes, so the findings that do not depend on it are printed first."""
    log_result(build_cue_headline(data_checks))
    for finding in [*build_cue_findings(data_checks), *build_leakage_findings(data_checks)]:
        log_result(f"- {finding.title}. {finding.detail}")
    log_result("")
