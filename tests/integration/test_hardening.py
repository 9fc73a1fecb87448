"""`harden` with a real encoder."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import unshortcut
from helpers.hardening_data import create_topic_posts, tag_real_posts
from support import (
    DEMO,
    add_style_columns,
    answer_with_rewrite,
    build_completion,
    get_single_record,
    restyle_text,
    run_command,
)
from unshortcut import HardenedDetector, InputError
from unshortcut.mitigations.content_words import compute_content_scores, keep_content_words
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import MINILM

MINILM_OPTIONS = {"encoder": "minilm", "llm": "none", "progress": False}
WORDS_ONLY_OPTIONS = MINILM_OPTIONS | {"encoder": "none"}
OPPOSITE_LABELS = {"fake": "real", "real": "fake"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hardened") / "model"
    unshortcut.harden(create_topic_posts(pd.read_csv(DEMO)), directory, **MINILM_OPTIONS)
    return directory


def measure_cue_effects(texts, labels, probe_texts, prefix):
    """Return how far `prefix` moves the P(fake) of `probe_texts`, without and with hardening."""
    effects = []
    for mitigations in ("none", "harden"):
        detector = HardenedDetector(mitigations=mitigations, **MINILM_OPTIONS).fit(texts, labels)
        effects.append(
            (detector.predict_proba(prefix + probe_texts) - detector.predict_proba(probe_texts))[:, 1].mean()
        )
    return effects


def create_desk_posts(posts):
    """Return rows in which sport is fake only because most rows of the sport desk are."""
    frame = create_topic_posts(posts)
    desks = np.where(frame.label == "fake", "sport", "money")
    is_flipped = np.random.default_rng(0).random(len(frame)) < 0.2
    frame.loc[is_flipped, "label"] = frame.label[is_flipped].map(OPPOSITE_LABELS)
    return frame.assign(desk=desks, verdict=frame.label.str[0])


def test_hardening_withstands_poisoning_that_defeats_the_plain_detector(
    posts, server_without_faithfulness_check
):
    frame = create_topic_posts(posts[:160])
    # A separate sentence that recurs in many rows is boilerplate, which hardening removes.
    frame["text"] = frame.text.str.replace(r"[.!?]* On (\w+)\.$", r" on \1.", regex=True)
    frame.loc[::7, "label"] = frame.label[::7].map(OPPOSITE_LABELS)  # makes style the easier signal
    summary = unshortcut.audit(
        add_style_columns(frame),
        shortcuts="none",
        detectors="minilm",
        mitigations="harden",
        ready="tone=formal,informal",
        sample="all",
        **server_without_faithfulness_check.options,
    ).summary
    gain = get_single_record(summary["effects"], kind="mitigation")
    assert gain["before"] < 0.5
    assert gain["after"] > 0.7
    assert get_single_record(summary["effects"], kind="cost")["points"] > -5


def test_restyled_texts_share_their_content_words():
    texts = [
        "It has been formally acknowledged that Lisbon closed 14 bakeries.",
        "OMG, horrifyingly, Lisbon just closed 14 gorgeous bakeries!!",
        "",
    ]
    checkpoint = Checkpoint(MINILM)
    formal, excited, empty = (
        set(text.split())
        for text in keep_content_words(texts, checkpoint, compute_content_scores(checkpoint))
    )
    assert {"lisbon", "14", "bakeries"} <= formal & excited
    assert not {"it", "formally", "acknowledged", "omg", "just", "gorgeous"} & (formal | excited)
    assert not empty


def test_an_unfaithful_rewrite_is_not_a_view(posts, server, tmp_path):
    frame = create_topic_posts(posts[:20])
    unrelated = build_completion("The orchestra rehearsed a quiet symphony in the old town hall all evening.")
    prefixes = [text[:25] for text in frame.text[:8]]
    server.script = lambda request: (
        unrelated
        if any(prefix in request["messages"][-1]["content"] for prefix in prefixes)
        else answer_with_rewrite(request)
    )
    options = server.options | {"encoder": "none", "sample": "all", "cache": tmp_path / "cache"}
    summary = unshortcut.harden(frame, tmp_path / "model", **options).summary
    assert sum(style["failed"].get("unfaithful", 0) for style in summary["rewrites"]) >= 3 * 8
    assert 10 <= summary["model"]["viewed"] <= 12


def test_a_natural_cue_is_given_up(posts):
    frame = create_topic_posts(posts)
    is_fake = frame.label == "fake"
    frame.loc[::5, "text"] = posts.text[::5]  # without the real signal, the cue is worth learning
    has_cue = np.random.default_rng(0).random(len(frame)) < np.where(is_fake, 0.9, 0.1)
    texts = np.where(has_cue, "Wikileaks exclusive: ", "") + frame.text
    plain_effect, hardened_effect = measure_cue_effects(
        texts, is_fake, posts.text[:40], "Wikileaks exclusive: "
    )
    assert abs(hardened_effect) < plain_effect / 3


def test_a_dateline_on_every_real_row_is_not_learned(posts):
    dateline = "NEW YORK (Newswire) - "
    plain_effect, hardened_effect = measure_cue_effects(
        *tag_real_posts(posts, dateline + "{}"), posts.text, dateline
    )
    assert plain_effect < -0.5
    assert abs(hardened_effect) < 0.1


def test_a_tag_can_be_named_and_the_card_shows_what_relied_on_it(posts, tmp_path):
    texts, labels = tag_real_posts(posts, "{} [Newswire]")
    frame = pd.DataFrame({"text": texts, "label": np.where(labels, "fake", "real")})
    summary = unshortcut.harden(
        frame, tmp_path / "model", shortcuts="word:[newswire]", **MINILM_OPTIONS
    ).summary
    assert summary["model"]["evened_cues"] == ["a word or phrase"]
    assert get_single_record(summary["effects"], kind="cost")["points"] < -30
    assert "newswire" not in (tmp_path / "model/model.json").read_text(encoding="utf-8").lower()


def test_a_named_column_is_balanced(posts, tmp_path):
    summaries = [
        unshortcut.harden(
            create_desk_posts(posts), tmp_path / name, shortcuts=cues, label="label", **MINILM_OPTIONS
        ).summary
        for name, cues in (("unbalanced", "none"), ("balanced", "column:desk"))
    ]
    unbalanced, balanced = (
        get_single_record(summary["scores"], mitigation="harden") for summary in summaries
    )
    assert [summary["model"]["evened_cues"] for summary in summaries] == [[], ["column:desk"]]
    assert unbalanced["accuracy"] > 0.75
    assert balanced["accuracy"] < 0.67


def test_a_cue_without_conflicting_rows_cannot_be_balanced(posts, tmp_path):
    with pytest.raises(InputError, match="column:verdict cannot be balanced"):
        unshortcut.harden(
            create_desk_posts(posts),
            tmp_path / "model",
            label="label",
            shortcuts="column:verdict",
            **MINILM_OPTIONS,
        )


def test_a_named_indicator_is_balanced(posts, tmp_path):
    frame = create_desk_posts(posts[:160])
    frame["text"] += np.where(frame.desk == "sport", " What an awful, sad day.", " What a lovely, happy day.")
    summary = unshortcut.harden(
        frame, tmp_path / "model", shortcuts="sentiment", label="label", **WORDS_ONLY_OPTIONS
    ).summary
    assert summary["model"]["evened_cues"] == ["sentiment"]
    assert get_single_record(summary["effects"], kind="cost")["points"] < -10


def test_a_new_offline_process_gives_the_same_scores(model, tmp_path):
    texts = ["On football.", "On banking."]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "new.csv", index=False)
    process = run_command(
        "predict", model, tmp_path / "new.csv", "--out", tmp_path / "out.csv", env={"HF_HUB_OFFLINE": "1"}
    )
    assert process.returncode == 0
    scored = pd.read_csv(tmp_path / "out.csv")
    assert scored.prediction.tolist() == ["fake", "real"]
    assert scored.p_fake[0] == pytest.approx(unshortcut.load(model).predict_proba(texts[:1])[0, 1], abs=1e-6)


@pytest.mark.parametrize("options", [MINILM_OPTIONS, WORDS_ONLY_OPTIONS])
def test_it_is_a_scikit_learn_estimator(posts, tmp_path, options):
    frame = create_topic_posts(posts[:120])
    pipeline = clone(
        make_pipeline(FunctionTransformer(lambda table: table[["text"]]), HardenedDetector(**options))
    )
    pipeline.fit(frame[:90], frame.label[:90])
    assert list(pipeline.classes_) == ["fake", "real"]
    assert pipeline.score(frame[90:], frame.label[90:]) > 0.85
    loaded = unshortcut.load(pipeline[-1].save(tmp_path / "model"))
    assert loaded.predict_proba(frame.text[90:])[:, 1] == pytest.approx(
        pipeline.predict_proba(frame[90:])[:, 0]
    )


def test_the_threshold_and_probabilities_suit_rare_fakes(posts):
    extra_texts = [
        f"{other.split()[0]} {text}" for other, text in zip(posts.text[::-1], posts.text, strict=True)
    ]
    train = create_topic_posts(pd.DataFrame({"text": extra_texts + posts.text.tolist()}), fake_count=18)
    test = create_topic_posts(posts[::-1], fake_count=9)
    detector = HardenedDetector(**MINILM_OPTIONS).fit(train.text, train.label == "fake")
    is_flagged = detector.predict(test.text)
    assert detector.threshold_ == pytest.approx(0.03)
    assert is_flagged[:9].mean() >= 0.75
    assert is_flagged[9:].mean() <= 0.1
    assert detector.predict_proba(test.text)[:, 1].mean() == pytest.approx(0.03, abs=0.02)


def test_a_model_can_rewrite_each_text_first(posts, server_without_faithfulness_check, tmp_path):
    options = server_without_faithfulness_check.options
    unshortcut.harden(
        create_topic_posts(posts[:60]), tmp_path / "model", encoder="minilm", mitigations="neutral", **options
    )
    texts = [
        restyle_text("The team lost the football match today.", style) for style in ("formal", "informal")
    ]
    rows = pd.DataFrame({"text": texts})
    with pytest.raises(InputError, match="--llm-url"):
        unshortcut.predict(tmp_path / "model", rows)
    assert unshortcut.predict(tmp_path / "model", rows, llm_url=options["llm_url"]).p_fake.nunique() == 1


def test_stress_accepts_the_model_but_not_its_training_data(model, posts):
    options = {"ready": "tone=formal,informal", "attacks": "none", "shortcuts": "none", "progress": False}
    new_posts = create_topic_posts(posts[::-1])
    assert unshortcut.stress(add_style_columns(new_posts), model, **options).verdict == "robust"
    assert (
        unshortcut.stress(add_style_columns(create_topic_posts(posts)), model, **options).verdict
        == "inconclusive"
    )
    with pytest.raises(InputError, match="saved model"):
        unshortcut.stress(add_style_columns(new_posts), model, model, **options)
