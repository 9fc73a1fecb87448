"""Selects a run's restyling attacks from `--attacks`, `--ready` and the dataset's own rewrites."""

from collections.abc import Sequence
from dataclasses import dataclass

from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.data.columns import resolve_column
from unshortcut.experiments.session import Session

NO_LLM = "no LLM was given"
NO_MULTILINGUAL_LLM = "the texts are not in English, and --llm names no multilingual model"


@dataclass(frozen=True)
class AttackPlan:
    """An attack and its styles. It does not run if it has a `skip_reason`."""

    name: str
    styles: Sequence[str]
    #: Whether `styles` are columns of precomputed rewrites.
    ready: bool = False
    skip_reason: str | None = None


def get_llm_skip_reason(dataset: Dataset, session: Session) -> str | None:
    """Return why the LLM of `session` cannot rewrite `dataset`, or None if it can."""
    if session.llm is None:
        return NO_LLM
    return None if dataset.english or session.config.llm else NO_MULTILINGUAL_LLM


def plan_attacks(dataset: Dataset, session: Session, min_columns: int = 2) -> list[AttackPlan]:
    """Return the attacks that `session` requests on `dataset`. A `--ready` attack needs `min_columns`."""
    known_attacks = session.styles.attacks
    requested_columns = _resolve_ready_columns(dataset, session, min_columns)
    precomputed = dataset.ready | requested_columns
    names = session.config.attacks
    if names is None:
        names = () if requested_columns else tuple(precomputed) or session.preset.attacks
    plans = []
    for name in dict.fromkeys([*(known_attacks if "all" in names else names), *requested_columns]):
        if name in precomputed:
            plans.append(AttackPlan(name, precomputed[name], ready=True))
            continue
        if name not in known_attacks:
            raise InputError(
                f"There is no attack {name!r}. Choose from: {', '.join(known_attacks)}, all, none."
            )
        if session.config.attacks:
            session.require_rewriter(f"The attack {name}")
        plans.append(AttackPlan(name, known_attacks[name], skip_reason=get_llm_skip_reason(dataset, session)))
    return plans


def _resolve_ready_columns(
    dataset: Dataset, session: Session, min_columns: int
) -> dict[str, tuple[str, ...]]:
    resolved = {}
    for name, columns in session.config.ready.items():
        resolved[name] = tuple(
            resolve_column(dataset.columns, column, "--ready", dataset.name) for column in columns
        )
        if len(set(resolved[name])) < min_columns:
            raise InputError(
                f"--ready {name} needs {min_columns} or more different columns, as in tone=formal,informal."
            )
    return resolved
