"""The `rewrite` command."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from unshortcut.api.options import (
    Columns,
    Location,
    Names,
    PresetName,
    define_command,
    parse_config,
    start_session,
)
from unshortcut.api.output_paths import prepare_output_file, write_or_collect
from unshortcut.core.config import DatasetConfig
from unshortcut.core.log import log_result
from unshortcut.data.loader import Data
from unshortcut.data.stream import stream_rows
from unshortcut.experiments.cost import CostEstimate, Workload, count_rewrites, estimate_cost
from unshortcut.experiments.rewrite_tally import RewriteTally

REWRITE_COLUMNS = ("rewrite", "rewrite_status")


@define_command
def rewrite(
    data: Data,
    style: Names,
    out: Location | None = None,
    *,
    text: Columns | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    llm: Location | None = None,
    llm_url: str | None = None,
    llm_key_env: str | None = None,
    concurrency: int | None = None,
    prompts: Location | None = None,
    preset: PresetName | None = None,
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> pd.DataFrame | Path | CostEstimate:
    """Return the input's rows with `rewrite` and `rewrite_status`. Several styles are applied in order.

    With `out`, the rows are written there and its path is returned, or ModelError is raised if all failed.
    """
    config = parse_config(locals())
    styles = [name.strip() for item in config.style for name in re.split("[,+]", item)]
    output_path = None if dry_run else prepare_output_file(out, REWRITE_COLUMNS, data, config)
    notes: list[str] = []
    chunks = stream_rows(data, config.select_group(DatasetConfig), REWRITE_COLUMNS, notes=notes)
    with start_session(config) as session:
        rewriter = session.require_rewriter("rewrite")
        session.styles.require(styles or [""])
        if dry_run:
            workload = sum((count_rewrites(session, styles, texts) for _, texts in chunks), Workload())
            return estimate_cost(workload, session)
        tally = RewriteTally()

        def rewrite_chunks() -> Iterator[pd.DataFrame]:
            for rows, texts in chunks:
                rewrites = rewriter.rewrite_chain(texts, styles)
                tally.add_rewrites(rewrites)
                yield rows.assign(
                    rewrite=[result.text for result in rewrites],
                    rewrite_status=[result.status for result in rewrites],
                )
            if output_path:
                tally.require_success()

        result = write_or_collect(rewrite_chunks(), output_path)
    log_result(" ".join([*notes, f"Rewrites: {tally.format_counts()}."]))
    return result
