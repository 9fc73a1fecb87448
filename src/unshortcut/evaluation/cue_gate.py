"""The `--fail-on-cue` gate, and the conditions under which finding no cue is a conclusion."""

from collections.abc import Collection

from unshortcut.core.schema.base import Check
from unshortcut.core.schema.cues import CueResult, DataCheckSummary

#: With fewer independent groups, intervals are unreliable.
MIN_GROUP_COUNT = 20


def explain_insufficient_power(summary: DataCheckSummary) -> str | None:
    """Return why `summary` cannot rule out a strong cue, with the rows needed, or None if it can."""
    power = summary.cue_power
    if power and not power.is_sufficient:
        return (
            f"The data has {power.independent_fake:,} fake and {power.independent_real:,} real rows,"
            f" counting near-duplicates and groups once. Finding a cue of {power.target_accuracy:.0%}"
            f" accuracy needs about {power.required_rows_per_class:,} rows of each class."
        )
    if summary.repeats.group_count < MIN_GROUP_COUNT:
        return (
            f"The rows form {summary.repeats.group_count} independent groups; {MIN_GROUP_COUNT} are needed."
        )
    return None


def check_cue_gate(summary: DataCheckSummary, accepted: Collection[str] = ()) -> list[str]:
    """Return a message if `summary` flags a cue that is not `accepted`, or is inconclusive."""
    names = [cue.name for cue in summary.flagged_cues if not _is_accepted(cue, accepted)]
    if names:
        return [f"{len(names)} cue(s) predict the label: {', '.join(names)}."]
    if reason := explain_insufficient_power(summary):
        return [f"The cue check is inconclusive. {reason}"]
    return []


def list_cue_checks(summary: DataCheckSummary, accepted: Collection[str] = ()) -> list[Check]:
    """Return a check for each cue in `summary`, and one for all words if none is flagged.

    A flagged cue passes if it is `accepted`.
    """
    reason = explain_insufficient_power(summary)
    unflagged = Check(
        name="words and phrases",
        status="inconclusive" if reason else "passed",
        message=reason or "Not flagged.",
    )
    checks = []
    for cue in summary.cues:
        message = f"Predicts the label with {cue.accuracy:.0%} accuracy (adjusted p = {cue.p_adjusted:.2g})."
        if not cue.flagged:
            checks.append(unflagged.model_copy(update={"name": cue.name}))
        elif _is_accepted(cue, accepted):
            checks.append(Check(name=cue.name, status="passed", message=f"Accepted. {message}"))
        else:
            checks.append(Check(name=cue.name, status="failed", message=message))
    if not any(cue.kind == "word" for cue in summary.cues):
        checks.append(unflagged)
    return checks


def _is_accepted(cue: CueResult, accepted: Collection[str]) -> bool:
    """The prefix "word:" or "column:" is optional, and case is ignored."""
    names = {cue.name.casefold(), cue.name.removeprefix(f"{cue.kind}:").casefold()}
    return not names.isdisjoint(map(str.casefold, accepted))
