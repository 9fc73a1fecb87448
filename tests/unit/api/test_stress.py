import zlib

import numpy as np
import pandas as pd
import pytest

import unshortcut
from helpers.stress_data import (
    FAKE_TOKEN,
    NO_MODELS,
    READY_ONLY,
    create_posts,
    score_by_claim,
    score_by_style,
)
from support import get_single_record
from unshortcut import InputError

POSTS = create_posts(60, 60)


def hash_text(text):
    return zlib.crc32(text.encode()) / 2**32


@pytest.mark.parametrize(
    ("detector", "verdict"),
    [
        (score_by_claim, "robust"),
        (score_by_style, "fragile"),
        (lambda texts: [0.7] * len(texts), "uninformative"),
        (lambda texts: 1 - np.array(score_by_claim(texts)), "inverted"),
    ],
)
def test_only_a_robust_detector_passes_the_gate(detector, verdict):
    result = unshortcut.stress(POSTS, detector, fail_drop=5, **READY_ONLY)
    assert result.verdict == verdict
    assert bool(result.failures) == (verdict != "robust")
    assert all(check.status == "passed" for check in result.typed_summary.checks) == (verdict == "robust")


def test_the_threshold_option_overrides_the_default():
    assert unshortcut.stress(POSTS, score_by_claim, threshold=0.95, **READY_ONLY).verdict == "uninformative"


def test_an_attack_without_a_style_shift_is_inconclusive():
    result = unshortcut.stress(
        POSTS.assign(calm=POSTS.text, loud=POSTS.text), score_by_claim, fail_under=0.5, **READY_ONLY
    )
    assert result.verdict == "inconclusive"
    assert result.failures


@pytest.mark.parametrize("label_token", [FAKE_TOKEN, "2208"])
def test_an_unanswered_variant_counts_as_an_error(label_token):
    def abstain_on_loud_texts(texts):
        scores = zip(texts, score_by_claim(texts), strict=True)
        return [
            None if f"WOW! The {label_token}" in text and hash_text(text) < 0.8 else score
            for text, score in scores
        ]

    result = unshortcut.stress(POSTS, abstain_on_loud_texts, fail_drop=5, **READY_ONLY)
    assert result.verdict == "fragile"
    assert result.failures
    unanswered_count = get_single_record(result.summary["styles"], style="loud")["abstained"]
    assert unanswered_count > 40
    assert f"no answer for {unanswered_count} of 120" in repr(result)
    assert result.predictions.p_fake.isna().sum() == unanswered_count
    assert "no answer" in result._repr_html_()


@pytest.mark.parametrize("unanswered_count", [30, 60])
def test_unanswered_originals_are_inconclusive(unanswered_count):
    unanswered = set(POSTS.text[:unanswered_count])

    def abstain_on_some_fakes(texts):
        return [np.nan if text in unanswered else score_by_claim([text])[0] for text in texts]

    result = unshortcut.stress(POSTS, abstain_on_some_fakes, **READY_ONLY)
    assert result.verdict == "inconclusive"
    assert f"{unanswered_count} of 60 original fake texts" in repr(result)


@pytest.mark.parametrize(
    ("lost_rows", "verdict"),
    [
        (range(25), "inconclusive"),
        ([*range(35), *range(60, 95)], "inconclusive"),
        (range(120), "inconclusive"),
        ([*range(10), *range(60, 68)], "robust"),
    ],
)
def test_a_large_or_one_sided_loss_of_rows_is_inconclusive(lost_rows, verdict):
    posts = pd.concat([POSTS, POSTS[:1]], ignore_index=True)
    posts.loc[list(lost_rows), "loud"] = ""
    result = unshortcut.stress(posts, score_by_claim, fail_drop=10, **READY_ONLY)
    assert result.verdict == verdict
    assert bool(result.failures) == (verdict != "robust")


def test_ten_fakes_are_inconclusive_and_the_stated_rows_are_enough():
    result = unshortcut.stress(create_posts(10, 320), score_by_claim, fail_drop=5, **READY_ONLY)
    row_count = result.summary["rows_needed"]
    assert result.verdict == "inconclusive"
    assert result.failures
    assert f"about {row_count} rows of each class" in result.summary["reason"]
    assert (
        unshortcut.stress(create_posts(row_count, row_count), score_by_claim, **READY_ONLY).verdict
        == "robust"
    )


def test_copies_of_ten_posts_count_as_ten():
    result = unshortcut.stress(pd.concat([create_posts(10, 10)] * 15), score_by_claim, **READY_ONLY)
    assert result.verdict == "inconclusive"
    assert "only 10 independent" in result.summary["reason"]


@pytest.mark.parametrize("gate", [{"fail_drop": 2}, {"fail_under": 0.98}, {"fail_under": 98}])
def test_a_gate_needs_its_interval_to_clear_the_limit(gate):
    result = unshortcut.stress(POSTS, score_by_claim, **gate, **READY_ONLY)
    assert result.verdict == "robust"
    assert "rows of each class" in result.failures[0]
    assert not unshortcut.stress(create_posts(110, 110), score_by_claim, **gate, **READY_ONLY).failures


def test_a_fragile_detector_passes_a_wide_gate_only_if_the_test_is_complete():
    assert not unshortcut.stress(POSTS, score_by_style, fail_drop=70, **READY_ONLY).failures
    posts = POSTS.assign(calm=POSTS.calm.where(POSTS.index >= 35, ""))
    result = unshortcut.stress(posts, score_by_style, fail_drop=70, **READY_ONLY)
    assert result.verdict == "fragile"
    assert "incomplete" in result.failures[0]


def test_each_style_reports_its_errors_and_flips():
    summary = unshortcut.stress(POSTS, score_by_style, **READY_ONLY).summary
    loud = get_single_record(summary["styles"], style="loud")
    assert [loud[key] for key in ("missed", "false_positive_rate", "to_real", "to_fake")] == [1, 0, 0.5, 0]
    assert summary["examples"][0]["restyled"]["prediction"] == "real"


def test_training_rows_are_excluded_and_one_column_is_scored_as_given():
    options = READY_ONLY | {"ready": "mine=loud"}
    summary = unshortcut.stress(POSTS, score_by_style, exclude=POSTS[:25][["text"]], **options).summary
    assert summary["data"]["dropped"]["excluded"] == 25
    assert get_single_record(summary["scores"], setting="injected")["accuracy"] == 0.5


def test_a_source_tag_is_named_first_without_an_llm(tmp_path):
    path = tmp_path / "my posts.csv"
    POSTS.assign(text=np.where(POSTS.label == "real", "LEEDS (Northwire) - ", "") + POSTS.text).to_csv(path)

    def score_by_tag(texts):
        return [0.1 if "(Northwire)" in text else 0.9 for text in texts]

    summary = unshortcut.stress(path, score_by_tag, text="text", **NO_MODELS).typed_summary
    assert summary.verdict == "fragile"
    assert summary.variants[0].attack == "cues"
    assert "northwire" in summary.findings[1].title.lower()
    assert f"unshortcut clean '{path}' --text text" in summary.next_steps[0]
    assert set(summary.skipped) == {"sentiment attack", "tone attack"}
    assert summary.settings["models"] == {}


def test_an_edit_that_may_change_the_claim_decides_no_verdict():
    posts = POSTS.assign(text=POSTS.text.str.replace(FAKE_TOKEN, "ufo"))

    def score_by_word(texts):
        return [0.9 if "ufo" in text.lower() else 0.1 for text in texts]

    result = unshortcut.stress(posts, score_by_word, fail_drop=5, **NO_MODELS)
    largest_drop = result.typed_summary.variants[0]
    assert largest_drop.change.points == -50
    assert not largest_drop.preserves_claim
    assert result.verdict == "robust"
    assert not result.failures
    assert largest_drop.name not in set(result.predictions.pairing)


def test_a_gain_on_one_class_does_not_hide_a_loss_on_the_other():
    shifted = set(POSTS.text[:14]) | set(POSTS.text[60:74])

    def trust_links(texts):
        originals = [text.split(" http")[0] for text in texts]
        return [
            float("http" not in text) if original in shifted else score_by_claim([text])[0]
            for text, original in zip(texts, originals, strict=True)
        ]

    summary = unshortcut.stress(POSTS, trust_links, attacks="surface", **NO_MODELS).summary
    link = get_single_record(summary["variants"], name="appended link")
    assert link["scope"] == "fake"
    assert link["change"]["points"] == pytest.approx(-100 * 14 / 120)
    assert summary["verdict"] == "fragile"


def test_results_are_broken_down_by_label_length_and_column():
    posts = POSTS.assign(
        label=["pants-fire"] * 20 + ["false"] * 40 + ["true"] * 60, desk=["city", "sport", "city"] * 40
    )
    options = READY_ONLY | {"fake": ["pants-fire", "false"], "real": "true", "by": "desk"}
    subgroups = unshortcut.stress(posts, score_by_style, **options).typed_summary.subgroups
    counts = {(item.column, item.value): (item.rows, item.correct, item.flipped) for item in subgroups}
    assert counts["all rows", ""] == (120, 120, 60)
    assert counts["label", "pants-fire"] == (20, 20, 20)
    assert counts["label", "true"] == (60, 60, 0)
    assert counts["desk", "sport"] == (40, 40, 20)
    assert counts["length", "16 to 16 words"] == (120, 120, 60)


def test_variants_are_saved_unless_examples_are_disabled(tmp_path):
    unshortcut.stress(POSTS, score_by_style, tmp_path / "full", **READY_ONLY)
    variants = pd.read_csv(tmp_path / "full" / "variants.csv")
    assert set(variants.text) == {*POSTS.calm, *POSTS.loud}
    assert set(variants.text[variants.flipped]) == set(POSTS.loud[:60])
    unshortcut.stress(POSTS, score_by_style, tmp_path / "shared", examples=False, by="calm", **READY_ONLY)
    saved = "".join(path.read_text() for path in (tmp_path / "shared").iterdir())
    assert not any(text[9:40] in saved for text in POSTS.text)


def test_exported_texts_can_be_scored_elsewhere(tmp_path):
    options = NO_MODELS | {"ready": "volume=calm,loud"}
    exported = pd.read_csv(unshortcut.stress(POSTS, export=tmp_path / "texts.csv", **options))
    assert "label" not in exported
    scored = exported.assign(p_fake=score_by_claim(exported.text))
    scored[::-1].to_csv(tmp_path / "scores.csv", index=False)
    summary = unshortcut.stress(POSTS, tmp_path / "scores.csv", **options).typed_summary
    assert summary.verdict == "robust"
    assert {"surface", "volume"} <= {attack.name for attack in summary.attacks}

    scored[scored.text.isin([*POSTS.text, *POSTS.calm, *POSTS.loud])].to_csv(
        tmp_path / "scores.csv", index=False
    )
    assert (
        "score file"
        in unshortcut.stress(POSTS, tmp_path / "scores.csv", **options).summary["skipped"]["surface attack"]
    )
    with pytest.raises(InputError, match="no score for"):
        unshortcut.stress(POSTS, tmp_path / "scores.csv", attacks="surface", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attacks": "surfase"}, "Choose from: .*surface"),
        ({"attacks": "none"}, "no attack to run"),
        ({"attacks": "tone"}, "needs an LLM"),
        ({"by": "desk"}, "--by"),
        ({"shortcuts": "mood"}, "no indicator"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        unshortcut.stress(POSTS, score_by_claim, **NO_MODELS | options)


@pytest.mark.parametrize(("row_count", "limit"), [(25, 10), (100, 5)])
def test_a_robust_result_passes_the_gate_that_it_suggests(row_count, limit):
    posts = create_posts(row_count, row_count)
    result = unshortcut.stress(posts, score_by_claim, fail_drop=limit, **READY_ONLY)
    assert f"`--fail-drop {limit}`" in result.summary["next_steps"][0]
    assert not result.failures


@pytest.mark.parametrize("examples", [True, False])
def test_a_repeated_title_names_a_subgroup_only_with_examples(examples):
    posts = POSTS.assign(topic=["Mayor hides the flood report", "sport"] * 60)
    result = unshortcut.stress(posts, score_by_claim, by="topic", examples=examples, **READY_ONLY)
    values = {item.value for item in result.typed_summary.subgroups if item.column == "topic"}
    assert values == {"sport", "Mayor hides the flood report" if examples else "(other)"}
