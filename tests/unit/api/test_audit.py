import logging

import numpy as np
import pandas as pd
import pytest

import unshortcut
from helpers.audits import ExclamationDetector
from support import (
    LIGHT,
    add_style_columns,
    answer_with_rewrite,
    build_completion,
    create_planted_posts,
    get_single_record,
)
from unshortcut import InputError

EXCLAMATION_DETECTOR = "helpers.audits:ExclamationDetector"
FAILING_DETECTOR = "helpers.audits:FailingDetector"


@pytest.fixture
def server_options(server_without_faithfulness_check, tmp_path):
    options = {"shortcuts": "none", "attacks": "tone", "cache": tmp_path / "cache"}
    return options | server_without_faithfulness_check.options


def test_planted_cue_is_flagged_and_causes_the_drop():
    summary = unshortcut.audit(create_planted_posts(), **LIGHT | {"shortcuts": "word:(newswire)"}).summary
    assert summary["cues"][0]["flagged"]
    assert get_single_record(summary["effects"], kind="reliance", shortcut="word:(newswire)")["points"] < -50
    assert get_single_record(summary["effects"], kind="induction", pairing="without")["after"] < 0.2
    assert summary["cue_only"]["low"] > 0.75


def test_edits_confirm_reliance_only_for_a_detector_that_reads_the_cue():
    result = unshortcut.audit(
        create_planted_posts(), **LIGHT | {"detectors": ["tfidf", EXCLAMATION_DETECTOR]}
    )
    effects = {effect.detector: effect for effect in result.typed_summary.edit_effects}
    assert "newswire" in effects["tfidf"].cue.lower()
    assert effects["tfidf"].high < -40
    assert effects[EXCLAMATION_DETECTOR].points == 0
    assert "An edit that keeps the claim" in repr(result)
    assert set(result.predictions.query("setting == 'standard'").test) == {"test"}


def test_attack_collapses_a_detector_and_smf_recovers_it(posts, server_options):
    summary = unshortcut.audit(posts, detectors="tfidf", sample=60, **server_options).summary
    assert get_single_record(summary["effects"], kind="injection")["after"] < 0.1
    assert get_single_record(summary["effects"], kind="mitigation")["low"] > 20
    assert summary["attacks"][0]["moved"]
    assert get_single_record(summary["rewrites"], style="formal")["requested"] == 60
    assert summary["sampling"]["llm"] == {"rows": 60, "lead_words": 100, "cut": 0}


def test_dry_run_prices_the_calls_and_fits_that_a_run_makes(posts, server, server_options):
    options = server_options | {
        "detectors": EXCLAMATION_DETECTOR,
        "attacks": "tone,sentiment",
        "shortcuts": "exclamation marks",
        "sample": 30,
    }
    estimate = unshortcut.audit(posts, dry_run=True, **options)
    assert not server.requests
    ExclamationDetector.fit_count = 0
    summary = unshortcut.audit(posts, **options).summary
    assert estimate.calls == sum(counts["requested"] for counts in summary["rewrites"]) == 30 * 4 * 2
    assert estimate.fits == 5 * (1 + 4 + 2 * (1 + 2 + 2))
    # The scripted neutral rewrites of both pairings are equal, so their fits are shared.
    assert estimate.fits - 5 * 4 <= ExclamationDetector.fit_count <= estimate.fits
    assert estimate.addresses == [server.options["llm_url"]]


def test_cue_findings_are_printed_before_the_first_rewrite(
    posts, server, server_options, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("unshortcut.output"), "handlers", [caplog.handler])
    output_by_request = []

    def record_output(request):
        output_by_request.append(caplog.text)
        return answer_with_rewrite(request)

    server.script = record_output
    with caplog.at_level(logging.INFO, "unshortcut.output"):
        unshortcut.audit(posts, detectors="none", sample=10, **server_options)
    assert "Shortcuts are in the data" in output_by_request[0]


def test_at_least_sixty_words_of_an_article_are_restyled(posts, server_options):
    articles = posts[:30].assign(text=[" ".join([*posts.text[start::30]] * 2) for start in range(30)])
    summary = unshortcut.audit(
        articles.assign(label=["fake", "real"] * 15), detectors="tfidf", **server_options
    ).summary
    assert summary["sampling"]["llm"]["cut"] == 30
    assert summary["examples"]
    assert all(len(example["original"]["text"].split()) >= 60 for example in summary["examples"])


def test_attack_that_loses_rows_takes_reserve_rows(posts, server, server_options, monkeypatch):
    def omit_some_replies(request):
        is_omitted = "Wow" in request["messages"][-1]["content"]
        return build_completion("") if is_omitted else answer_with_rewrite(request)

    monkeypatch.setattr("unshortcut.experiments.audit_sampling.SERVER_ROWS", 100)
    server.script = omit_some_replies
    summary = unshortcut.audit(posts, detectors="none", seed=3, **server_options).summary
    (attack,) = summary["attacks"]
    lost_count = sum(sum(reasons.values()) for reasons in attack["lost"].values())
    assert attack["rows"] >= 100
    assert (
        0 < lost_count == get_single_record(summary["rewrites"], style="formal")["requested"] - attack["rows"]
    )


def test_other_languages_are_restyled_by_a_named_llm_without_prompts(server):
    words = (
        "el la los que de en una según ministro ciudad vacuna gobierno dijo recibirá ayudas mañana hospital"
        " policía elecciones precio médicos escuela incendio puente noticia alcalde cerró durante semana"
    ).split()
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(words, 8)) for _ in range(40)]
    frame = pd.DataFrame({"text": texts, "label": ["fake", "real"] * 20})
    options = {"detectors": "none", "shortcuts": "none", "dry_run": True}
    assert unshortcut.audit(frame, **options).calls == 0
    assert unshortcut.audit(frame, **options, **server.options).calls == 40 * 4


def test_ready_columns_need_no_llm_and_an_empty_cell_excludes_its_row(posts):
    frame = add_style_columns(posts)
    frame.loc[frame[frame.label == "fake"].index[:7], "formal"] = ""
    summary = unshortcut.audit(frame, ready="tone=formal,informal", **LIGHT | {"llm": None}).summary
    assert summary["rewrites"] == []
    assert summary["attacks"][0]["lost"] == {"real": {}, "fake": {"empty": 7}}
    assert {score["n_fake"] for score in summary["scores"] if score["shortcut"] == "tone"} == {143}


def test_custom_detectors_run_although_one_fails(posts):
    names = ["helpers.audits:pipeline", EXCLAMATION_DETECTOR, FAILING_DETECTOR]
    scores = unshortcut.audit(posts, **LIGHT | {"detectors": names}).summary["scores"]
    fitted, constant, failed = (
        get_single_record(scores, detector=name, setting="standard") for name in names
    )
    assert fitted["status"] == "ok"
    assert constant["accuracy"] > 0.65
    assert "cannot read" in failed["status"]


def test_no_examples_keeps_texts_out_of_error_messages(posts, tmp_path):
    unshortcut.audit(posts, tmp_path / "run", examples=False, **LIGHT | {"detectors": FAILING_DETECTOR})
    content = "".join(path.read_text() for path in (tmp_path / "run").iterdir())
    assert "RuntimeError" in content
    assert not any(text[:25] in content for text in posts.text)


def test_directory_with_other_files_is_not_overwritten(posts, tmp_path):
    options = LIGHT | {"detectors": "none", "out": tmp_path / "run"}
    unshortcut.audit(posts[:60], **options)
    unshortcut.report(tmp_path / "run", "md")
    unshortcut.audit(posts[:60], **options)
    assert not (tmp_path / "run/report.md").exists()
    (tmp_path / "run/notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        unshortcut.audit(posts[:60], **options)
    unshortcut.audit(posts[:60], force=True, **options)
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attacks": "tones"}, "no attack"),
        ({"attacks": "tone"}, "needs an LLM"),
        ({"detectors": "brt"}, "mean bert"),
        ({"shortcuts": "mood"}, "no cue"),
        ({"sample": 0}, "sample"),
        ({"ready": "tone=a,b"}, "no such column"),
        ({"ready": "tone=formal"}, "2 or more"),
        ({"mitigations": "nuetral"}, "no style"),
        ({"analyses": "transfer"}, "sentiment-set"),
        ({"analyses": "ratings", "examples": False}, "no-examples"),
        ({"encoder": "none"}, "Name an encoder"),
        ({"colour": 1}, "no option"),
    ],
)
def test_invalid_option_is_named(posts, options, message):
    with pytest.raises(InputError, match=message):
        unshortcut.audit(add_style_columns(posts[:60]), **LIGHT | options)


def test_too_few_rows_are_rejected(posts):
    with pytest.raises(InputError, match="too few rows"):
        unshortcut.audit(posts[:12], **LIGHT)
