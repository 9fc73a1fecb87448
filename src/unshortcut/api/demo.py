"""The `demo` command."""

from unshortcut.api.audit import run_audit
from unshortcut.api.options import (
    Assignments,
    Location,
    Names,
    PresetName,
    Size,
    define_command,
    parse_config,
)
from unshortcut.api.result import Plan, Result
from unshortcut.core.resources import RESOURCE_DIRECTORY

DEMO_SAMPLE = 60
DEMO_NOTE = "The demo's posts are model-written and model-labelled."


@define_command
def demo(
    out: Location | None = None,
    *,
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
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Result | Plan:
    """Audit the bundled sample of model-written, model-labelled posts."""
    sample = DEMO_SAMPLE if sample is None else sample
    return run_audit(RESOURCE_DIRECTORY / "demo.csv", out, parse_config(locals()), [DEMO_NOTE])
