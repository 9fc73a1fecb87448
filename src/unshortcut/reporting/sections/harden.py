"""The body of a hardened model's report and card."""

from unshortcut.core.schema.harden import HardenSummary, ModelDescription
from unshortcut.reporting.blocks import Bar, Block, Intervals, Section, Table, filter_records, format_percent
from unshortcut.reporting.sections import common

INTRO = (
    "The model knows no facts: it has learned what the fake and real texts of its training data are about."
    " Use it to rank texts for review."
)


def build_key_tables(summary: HardenSummary) -> list[Table]:
    """Return the held-out scores of `summary`."""
    return [_build_accuracy_chart(summary).to_table()] if summary.scores else []


def build_sections(summary: HardenSummary) -> list[Section]:
    """Return the sections of the report of `summary`."""
    model = summary.model
    properties = [
        ["Encoder", _describe_encoder(model)],
        ["Input", _describe_input(model)],
        [
            "Preprocessing rewrite",
            " then ".join(model.preprocessor_styles or ["none: predicting calls no LLM"]),
        ],
        ["Training rows", f"{model.rows:,}, of which {model.rewritten_rows:,} had rewrites"],
        ["Fraction of fakes that p_fake assumes, %", format_percent(model.prevalence)],
        ["Threshold", f"{model.threshold:.3g}"],
    ]
    if model.style_tie is not None:
        properties.append(["Label variance that style explains, %", format_percent(model.style_tie)])
    clean_scores = filter_records(summary.scores, setting="standard")[-1:]
    for score in clean_scores:
        properties += [
            ["Recall, %", format_percent(score.recall)],
            ["False-positive rate, %", format_percent(score.false_positive_rate)],
            ["Precision at the data's fraction of fakes, %", format_percent(score.precision)],
        ]
    blocks: list[Block] = [
        _build_accuracy_chart(summary),
        Table("The saved model", ["Property", "Value"], properties),
        common.build_calibration_charts(
            [("Held-out rows, classes balanced", "this model", score) for score in clean_scores]
        ),
    ]
    return [
        Section("The model", INTRO, blocks),
        common.build_rewrites_section(summary),
        common.build_method_section(summary),
    ]


def _build_accuracy_chart(summary: HardenSummary) -> Intervals:
    bars = []
    for setting, group in (("standard", "original text"), ("injected", "restyled text")):
        for score in filter_records(summary.scores, setting=setting):
            label, tone = ("no defence", "base") if score.mitigation == "none" else ("this model", "good")
            bars.append(Bar(group, label, score, tone))
    return Intervals("Accuracy on held-out rows", bars, common.INTERVAL_NOTE)


def _describe_encoder(model: ModelDescription) -> str:
    if model.has_word_features and model.max_tokens is None:
        return f"none; the tokenizer is that of {model.encoder}"
    return f"{model.encoder}, {'fine-tuned' if model.is_fine_tuned else 'frozen'}"


def _describe_input(model: ModelDescription) -> str:
    if model.preprocessor_styles:
        return "the rewritten start of a text"
    if model.has_word_features:
        encoder_input = f"; the encoder reads its first {model.max_tokens} tokens" if model.max_tokens else ""
        return f"every word of a text{encoder_input}"
    if model.subject_only:
        return "the content words at the start of a text"
    return f"the first {model.max_tokens} tokens of a text" if model.max_tokens else "the start of a text"
