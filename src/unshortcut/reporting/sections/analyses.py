"""The figures and tables of `--analyses`."""

from collections.abc import Iterator, Sequence

from unshortcut.core.schema.audit import (
    Analyses,
    AnalysisRecord,
    AnalysisScore,
    EpochResult,
    Fidelity,
    RaterAgreement,
    SentimentFractions,
)
from unshortcut.reporting.blocks import (
    MISSING,
    BarChart,
    Block,
    Chart,
    Charts,
    Measurement,
    Points,
    Section,
    Table,
    filter_records,
    format_percent,
    format_score,
    get_unique_values,
    group_records,
)

NUMBERING_NOTE = "Figure and table numbering follows the paper, Truth over Tricks."
ACCURACY_LABEL = "Balanced accuracy, %"
SENTIMENTS = ("negative", "neutral", "positive")
SIMILARITIES = {"ROUGE-L": "rouge_l", "BERTScore": "bert_score"}


def build_analyses_section(analyses: Analyses) -> Section:
    """Return a figure or table for each of `analyses` that has results."""
    convergence_rows = [
        [record.attack, record.mitigation, f"{record.bert_score:.3f}"] for record in analyses.convergence
    ]
    blocks: list[Block] = [
        *_build_fidelity_blocks(analyses.fidelity),
        _build_training_figure(analyses.curves),
        _build_alpha_figure(analyses.alpha),
        _build_transfer_figure(analyses.transfer),
        *_build_sentiment_figures(analyses.sentiment_shift),
        Table(
            "Table 10. Similarity of opposite styles",
            ["Attack", "Mitigation", "BERTScore"],
            convergence_rows,
        ),
        Table(
            "Tables 20 and 21. One style on both classes",
            ["Attack", "Detector", "Style", ACCURACY_LABEL],
            [
                [score.attack, score.detector, score.value, format_score(score)]
                for score in analyses.same_style
            ],
            "If a rewrite keeps the claim, accuracy stays near the original's.",
        ),
        _build_rating_table(analyses.ratings),
    ]
    return Section("Analyses", NUMBERING_NOTE, blocks)


def _build_fidelity_blocks(records: Sequence[Fidelity]) -> Iterator[Block]:
    histograms = []
    similarities = []
    for attack, styles in group_records(records, "attack").items():
        series: dict[str, Points] = {record.style: record.histogram for record in styles}
        max_fraction = max(fraction for record in styles for _, fraction in record.histogram)
        y_range = (0, 0.5 if max_fraction <= 0.5 else 1)
        histograms.append(Chart(attack, "Word commonness", "Fraction of texts", series, (3, 7), y_range))
        rewrites = [record for record in styles if record.style != "original"]
        bars = {
            name + suffix: [100 * getattr(record, field + field_suffix) for record in rewrites]
            for name, field in SIMILARITIES.items()
            for suffix, field_suffix in (("", ""), (", shuffled", "_shuffled"))
        }
        similarities.append(BarChart(attack, "Similarity, %", get_unique_values(rewrites, "style"), bars))
    note = "Commonness is the mean Zipf frequency of a text's words."
    yield Charts("Figure 3. Word commonness", histograms, note, file_stem="figure_03")
    note = "Shuffled pairs compare each original with the rewrite of another row."
    yield Charts("Figure 4. Similarity to the original", similarities, note, file_stem="figure_04")
    rows = [
        [record.attack, record.style, f"{record.commonness:.2f}", format_percent(record.unknown_words)]
        for record in records
    ]
    yield Table("Vocabulary of each style", ["Attack", "Style", "Commonness", "Unknown words, %"], rows)


def _build_series(records: Sequence[AnalysisRecord], x_field: str, y_field: str) -> dict[str, Points]:
    return {
        attack: [
            (float(getattr(record, x_field)), getattr(record, y_field))
            for record in attack_records
            if getattr(record, y_field) is not None
        ]
        for attack, attack_records in group_records(records, "attack").items()
    }


def _build_training_figure(records: Sequence[EpochResult]) -> Charts:
    charts = []
    for detector, epochs in group_records(records, "detector").items():
        x_range = (0, max(record.epoch for record in epochs))
        loss_range = (0, max(1, *(record.loss or 0 for record in epochs)))
        charts += [
            Chart(
                detector,
                "Epoch",
                "Training loss",
                _build_series(epochs, "epoch", "loss"),
                x_range,
                loss_range,
            ),
            Chart(
                detector,
                "Epoch",
                "Swapped-test accuracy",
                _build_series(epochs, "epoch", "accuracy"),
                x_range,
            ),
        ]
    note = "The mean of five fits, up to the epoch at which the first one stopped."
    return Charts("Figure 6. Training under a shortcut", charts, note, file_stem="figure_06")


def _build_alpha_figure(records: Sequence[AnalysisScore]) -> Charts:
    charts = [
        Chart(detector, "α", "Accuracy", _build_series(scores, "value", "accuracy"))
        for detector, scores in group_records(records, "detector").items()
    ]
    note = "α is the fraction of training rows that have the test's pairing of style and label."
    return Charts("Figure 7. The α sweep", charts, note, file_stem="figure_07")


def _build_transfer_figure(records: Sequence[AnalysisScore]) -> Charts:
    charts = []
    for attack, scores in group_records(records, "attack").items():
        detectors = get_unique_values(scores, "detector")
        series = {}
        for training, training_scores in group_records(scores, "value").items():
            by_detector = {score.detector: score for score in training_scores}
            series[training] = [
                Measurement.from_estimate(by_detector.get(detector)) for detector in detectors
            ]
        charts.append(BarChart(attack, ACCURACY_LABEL, detectors, series))
    note = "Predicting “fake” for a negative text counts as correct."
    return Charts("Figure 8. Transfer to sentiment classification", charts, note, file_stem="figure_08")


def _build_sentiment_figures(records: Sequence[SentimentFractions]) -> Iterator[Charts]:
    def build_chart(title: str, styles: Sequence[SentimentFractions]) -> BarChart:
        series = {record.style: [100 * getattr(record, level) for level in SENTIMENTS] for record in styles}
        return BarChart(title, "Texts, %", SENTIMENTS, series)

    attacked = []
    mitigated = []
    for attack, attack_records in group_records(records, "attack").items():
        attacked.append(build_chart(attack, filter_records(attack_records, mitigation="none")))
        mitigated += [
            build_chart(f"{attack}, with {mitigation}", styles)
            for mitigation, styles in group_records(attack_records, "mitigation").items()
            if mitigation != "none"
        ]
    yield Charts("Figure 13. Sentiment under each attack", attacked, file_stem="figure_13")
    yield Charts("Figure 15. Sentiment after each mitigation", mitigated, file_stem="figure_15")


def _build_rating_table(records: Sequence[RaterAgreement]) -> Table:
    rows = [
        [
            record.task,
            record.rater,
            record.items,
            format_percent(record.accuracy),
            *(MISSING if kappa is None else f"{kappa:.2f}" for kappa in (record.cohen, record.fleiss)),
        ]
        for record in records
    ]
    header = ["Task", "Rater", "Items", "Accuracy, %", "Cohen's κ", "Fleiss' κ"]
    return Table("Your raters (Appendices F.2 and F.4)", header, rows)
