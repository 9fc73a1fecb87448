"""The `claims` command."""

from collections.abc import Iterator

import pandas as pd

from unshortcut.api.options import (
    Column,
    Location,
    PresetName,
    Size,
    define_command,
    parse_config,
    start_session,
)
from unshortcut.api.output_paths import prepare_output_file, write_or_collect
from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.hashing import hash_json
from unshortcut.data.loader import Data
from unshortcut.data.questions import read_questions
from unshortcut.experiments.claims import ClaimBuilder, ClaimPair, count_workload, is_supported
from unshortcut.experiments.cost import CostEstimate, estimate_cost

CLAIM_COLUMNS = ("claimed_answer",)
DEFAULT_PAIR_COUNT = 500
#: `dry_run` allows for half of the questions to be rejected.
PRICED_QUESTIONS_PER_PAIR = 2


@define_command
def claims(
    data: Data,
    out: Location | None = None,
    *,
    question: Column | None = None,
    answer: Column | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    llm: Location | None = None,
    llm_url: str | None = None,
    llm_key_env: str | None = None,
    concurrency: int | None = None,
    preset: PresetName | None = None,
    sample: Size | None = None,
    seed: int | None = None,
    dry_run: bool = False,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> pd.DataFrame | CostEstimate:
    """Return a true and a false claim for each of `sample` questions.

    The result's `attrs["dropped"]` counts the rejected questions by reason.
    """
    config = parse_config(locals())
    output_path = None if dry_run else prepare_output_file(out, CLAIM_COLUMNS, data, config)
    questions = read_questions(data, config.select_group(DatasetConfig), config.question, config.answer)
    supported = list(filter(is_supported, questions))
    if not supported:
        raise InputError("No question with an answer starts with when, where, what, who, which or how many.")
    pair_count = len(supported) if config.sample == "all" else config.sample or DEFAULT_PAIR_COUNT
    with start_session(config) as session:
        builder = ClaimBuilder(session.require_rewriter("claims").llm, session.runner, config.seed)
        if dry_run:
            return estimate_cost(count_workload(supported[: PRICED_QUESTIONS_PER_PAIR * pair_count]), session)
        pairs = builder.build_pairs(questions, pair_count)
    dropped = {reason: count for reason, count in builder.dropped.items() if count}
    if not pairs:
        raise InputError(f"No pair of claims passed the checks ({'; '.join(dropped)}). Try a stronger --llm.")
    table = pd.DataFrame([row for pair in pairs for row in _build_rows(pair)])
    write_or_collect([table], output_path)
    table.attrs["dropped"] = dropped
    return table


def _build_rows(pair: ClaimPair) -> Iterator[dict[str, object]]:
    reserved_names = ("text", "label", "group", "id", *CLAIM_COLUMNS)
    source_fields = {
        f"source_{name}" if name in reserved_names else name: value
        for name, value in pair.question.fields.items()
    }
    group = f"q{hash_json(pair.question.text)[:11]}"
    for text, label, answer in (
        (pair.true_claim, "real", pair.question.answers[0]),
        (pair.false_claim, "fake", pair.wrong_answer),
    ):
        yield {"text": text, "label": label, "group": group, **source_fields, "claimed_answer": answer}
