"""A methods paragraph for a paper, generated from the settings and counts of a run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from unshortcut.core.schema.audit import AuditSummary
from unshortcut.evaluation.intervals import RESAMPLE_COUNT
from unshortcut.reporting.blocks import Paragraphs, filter_records, get_unique_values

SHORT_REVISION_CHARACTERS = 8


def build_methods_paragraph(audits: Mapping[str, AuditSummary]) -> Paragraphs:
    """Describe the run that produced `audits`, which are keyed by dataset name."""
    summaries = list(audits.values())
    sentences = [
        *_describe_datasets(audits),
        *_describe_training(audits),
        *_describe_attacks(summaries),
        *_describe_statistics(summaries),
        *_describe_models(summaries),
    ]
    return Paragraphs("Methods paragraph", [" ".join(sentences)], collapsed=True, file_stem="methods")


def _join_names(names: Iterable[object]) -> str:
    *others, last = dict.fromkeys(map(str, names))
    return f"{', '.join(others)} and {last}" if others else last


def _format_range(counts: Sequence[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"


def _list_seeds(summary: AuditSummary) -> list[int]:
    return summary.seeds or [summary.settings["seed"]]


def _describe_datasets(audits: Mapping[str, AuditSummary]) -> Iterator[str]:
    datasets = [
        f"{name} ({audit.data.fake:,} fake, {audit.data.real:,} real)" for name, audit in audits.items()
    ]
    version = _join_names(audit.settings["version"] for audit in audits.values())
    yield (
        f"We audited {_join_names(datasets)} with unshortcut {version}, an implementation of"
        " Truth over Tricks (Wan et al., 2025)."
    )


def _describe_training(audits: Mapping[str, AuditSummary]) -> Iterator[str]:
    scores = [score for audit in audits.values() for score in audit.scores]
    if not scores:
        return
    row_counts = [audit.sampling.model_rows or audit.data.rows for audit in audits.values()]
    detectors = _join_names(get_unique_values(scores, "detector"))
    yield f"We evaluated {detectors} on {_format_range(row_counts)} rows per dataset."
    with_own_split = [
        name for name, audit in audits.items() if audit.repeats.test_rows_seen_in_training is not None
    ]
    if with_own_split:
        yield f"For {_join_names(with_own_split)} we kept the given split and trained five times."
    if len(with_own_split) < len(audits):
        yield (
            f"{'Otherwise, rows' if with_own_split else 'Rows'} were assigned to five stratified"
            " folds that keep near-duplicates together; each fold served once for testing and once for"
            " validation."
        )
    if cues := get_unique_values(filter_records(scores, setting="intrinsic"), "shortcut"):
        yield (
            f"For the intrinsic shortcuts ({_join_names(cues)}), detectors were trained where cue and label"
            " agree and tested where they disagree, beside a control trained on as many random rows."
        )


def _describe_attacks(summaries: Sequence[AuditSummary]) -> Iterator[str]:
    attacks = [attack for summary in summaries for attack in summary.attacks]
    if not attacks:
        return
    yield (
        f"For the injected shortcuts ({_join_names(attack.name for attack in attacks)}), each class had one"
        " style in training and the other's in the test;"
        f" {_format_range([attack.rows for attack in attacks])} rows per attack and dataset had a usable"
        " rewrite in every style."
    )
    if precomputed := filter_records(attacks, ready=True):
        yield f"Precomputed rewrites were used for {_join_names(attack.name for attack in precomputed)}."
    samples = [summary.sampling.llm for summary in summaries if summary.sampling.llm]
    if limits := [sample.lead_words for sample in samples if sample.cut and sample.lead_words]:
        yield f"Longer texts were truncated to at most {_format_range(limits)} words before rewriting."
    effects = [
        effect for summary in summaries for effect in filter_records(summary.effects, kind="mitigation")
    ]
    if effects:
        yield (
            f"Mitigations ({_join_names(effect.mitigation for effect in effects)}) were scored by the"
            " worse of the swapped and unswapped tests."
        )


def _describe_statistics(summaries: Sequence[AuditSummary]) -> Iterator[str]:
    yield (
        "We report balanced accuracy of the pooled test predictions, with 95% intervals from"
        f" {RESAMPLE_COUNT:,} paired bootstrap resamples of groups of rows."
    )
    repeated = [summary for summary in summaries if len(_list_seeds(summary)) > 1]
    if repeated:
        seeds = _join_names(seed for summary in repeated for seed in summary.seeds)
        scope = "" if len(repeated) == len(summaries) else f" on {len(repeated)} of the datasets"
        yield (
            f"Fold assignment and training were repeated with seeds {seeds}{scope}, and the variance between"
            " seeds was added to those intervals."
        )
    else:
        seeds = _join_names(_list_seeds(summary)[0] for summary in summaries)
        yield f"The intervals exclude the variance of training (seed {seeds})."


def _describe_models(summaries: Sequence[AuditSummary]) -> Iterator[str]:
    names = [
        f"{name} (revision {model['revision'][:SHORT_REVISION_CHARACTERS]})"
        if model.get("revision")
        else name
        for summary in summaries
        for name, model in summary.settings["models"].items()
    ]
    if names:
        yield f"The run used the pretrained models {_join_names(names)}."
