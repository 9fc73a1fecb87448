import runpy
from pathlib import Path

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
from support import answer_with_rewrite, build_completion, get_single_record, run_command

TESTS_DIRECTORY = Path(__file__).parents[1]
POSTS = create_posts(30, 30)


@pytest.fixture(scope="module")
def simulate_verdicts():
    return runpy.run_path(TESTS_DIRECTORY.parent / "benchmarks" / "stress.py")["simulate_verdicts"]


@pytest.mark.parametrize("class_sizes", [(20, 20), (90, 10), (360, 40), (388, 12), (970, 30), (500, 500)])
@pytest.mark.parametrize(("accuracy", "drops"), [(1, (0, 20)), (0.9, (10, 10))])
def test_a_true_drop_of_ten_points_is_rarely_robust(simulate_verdicts, class_sizes, accuracy, drops):
    assert simulate_verdicts(class_sizes, accuracy, drops, run_count=120)["robust"] <= 6


def test_an_invariant_noisy_detector_is_usually_robust(simulate_verdicts):
    assert simulate_verdicts((200, 200), 0.85, noise=0.3, run_count=100)["robust"] >= 90


def test_the_body_of_an_article_is_restyled(server_without_faithfulness_check):
    server = server_without_faithfulness_check
    articles = POSTS.assign(text=create_posts(0, 60, word_count=130, seed=1).text + " " + POSTS.text)

    def reword_chunk(request):
        content = answer_with_rewrite(request)[1]["choices"][0]["message"]["content"]
        return build_completion(content.replace("The ", "That "))

    server.script = reword_chunk
    word_counts = []

    def score_by_last_sentence(texts):
        word_counts.extend(len(text.split()) for text in texts)
        return [0.9 if f"The {FAKE_TOKEN}" in text else 0.1 for text in texts]

    options = server.options | {"attacks": "tone", "shortcuts": "none", "fail_drop": 60}
    assert unshortcut.stress(articles, score_by_last_sentence, **options).verdict == "fragile"
    lead_only = unshortcut.stress(articles, score_by_last_sentence, lead=40, **options)
    assert lead_only.verdict == "inconclusive"
    assert "--lead" in lead_only.summary["reason"]
    assert lead_only.failures
    assert min(word_counts) == 148


def test_the_estimate_bounds_the_calls_and_sends_nothing(server_without_faithfulness_check):
    server = server_without_faithfulness_check
    posts = create_posts(15, 15, word_count=90, seed=2)
    options = server.options | {"shortcuts": "none"}
    estimate = unshortcut.stress(posts, score_by_claim, dry_run=True, **options)
    assert not server.requests
    unshortcut.stress(posts, score_by_claim, **options)
    assert len(server.requests) == estimate.calls == 30 * 2 * 4


def test_a_hardened_model_is_not_robust_on_its_training_file(tmp_path, tiny_encoder):
    posts = POSTS.assign(text=POSTS.text.str.replace(FAKE_TOKEN, "moon " * 30))
    unshortcut.harden(posts, tmp_path / "model", encoder=str(tiny_encoder), **NO_MODELS)
    options = READY_ONLY | {"ready": "mine=copy", "fail_drop": 50}
    posts["copy"] = posts.text + " Yes."
    result = unshortcut.stress(posts[::-1], tmp_path / "model", **options)
    assert result.verdict == "inconclusive"
    assert "trained on" in result.summary["reason"]
    assert result.failures


@pytest.mark.parametrize(("training_split", "is_seen"), [(None, True), ("part", False)])
def test_a_test_part_is_unseen_only_if_training_held_it_out(tmp_path, tiny_encoder, training_split, is_seen):
    posts = POSTS.assign(part=["train", "test"] * (len(POSTS) // 2))
    model = tmp_path / "model"
    unshortcut.harden(posts, model, encoder=str(tiny_encoder), split=training_split, **NO_MODELS)
    summary = unshortcut.stress(posts, model, split="part", **READY_ONLY).summary
    assert summary["is_training_data"] == is_seen
    assert any("trained on" in limitation for limitation in summary["limitations"]) == is_seen


def test_the_worst_group_of_an_indicator_is_reported():
    summary = unshortcut.stress(
        create_posts(80, 80), score_by_style, **READY_ONLY | {"shortcuts": "topic"}
    ).summary
    (group,) = get_single_record(summary["styles"], style="loud")["worst_groups"]
    assert (group["label"], group["accuracy"]) == ("fake", 0)


def test_the_command_exits_with_one_when_a_gate_fails(tmp_path):
    POSTS.to_csv(tmp_path / "posts.csv", index=False)
    flags = "--ready volume=calm,loud --llm none --shortcuts none --fail-under 0.7".split()
    process = run_command(
        "stress",
        tmp_path / "posts.csv",
        "--detector",
        "helpers.stress_data:score_by_style",
        *flags,
        "--out",
        tmp_path / "run",
        cwd=TESTS_DIRECTORY,
    )
    assert process.returncode == 1
    assert "is fragile" in process.stdout
    assert "The worst accuracy, 50.0%" in process.stderr
