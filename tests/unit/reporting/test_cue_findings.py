"""The data checks as a user of `audit` sees them."""

import numpy as np
import pandas as pd

from helpers.cue_data import add_marker, create_random_posts, create_story_posts, run_data_audit
from unshortcut.evaluation.cue_gate import check_cue_gate, list_cue_checks


def get_findings(result):
    return {finding.title: finding for finding in result.typed_summary.findings}


def test_too_few_fakes_fail_the_gate_and_state_the_rows_needed():
    result = run_data_audit(create_random_posts(10, 320), fail_on_cue=True)
    required = result.summary["cue_power"]["required_rows_per_class"]
    assert result.typed_summary.headline.startswith("Inconclusive")
    assert "No shortcut found in the data" not in get_findings(result)
    assert f"about {required} rows of each class" in result.failures[0]
    assert {check.status for check in list_cue_checks(result.typed_summary)} == {"inconclusive"}


def test_enough_rows_without_a_cue_pass_the_gate():
    result = run_data_audit(create_random_posts(170, 170), fail_on_cue=True)
    assert "No shortcut found in the data" in get_findings(result)
    assert not result.failures


def test_the_gate_ignores_only_the_accepted_cues():
    frame = create_random_posts(170, 170)
    frame = frame.assign(desk=np.where(frame.label == "fake", "blog", "wire"), year=2000 + frame.index // 120)
    result = run_data_audit(frame, fail_on_cue="desk")
    assert result.failures == ["1 cue(s) predict the label: column:year."]
    checks = list_cue_checks(result.typed_summary, ["desk"])
    assert [check.name for check in checks if check.status != "passed"] == ["column:year"]
    assert not check_cue_gate(result.typed_summary, ["desk", "column:year"])


def test_identical_texts_under_both_labels_are_a_finding():
    frame = create_random_posts(30, 30)
    result = run_data_audit(pd.concat([frame, frame[:7].assign(label="real")]))
    finding = get_findings(result)["Identical texts have both labels"]
    assert finding.level == "bad"
    assert finding.detail.startswith("14 rows")


def test_a_label_copy_is_named_and_not_flagged():
    frame = create_random_posts(30, 30)
    result = run_data_audit(frame.assign(annotation=frame.label))
    assert "annotation" in get_findings(result)["A column is a copy of the label"].detail
    assert not result.typed_summary.flagged_cues


def test_an_invisible_mark_is_visible_in_the_findings():
    result = run_data_audit(add_marker(create_random_posts(30, 30), " \u200e", 1, 0))
    assert "the mark U+200E" in get_findings(result)["Shortcuts are in the data"].detail


def test_no_examples_keeps_the_values_of_text_columns_out_of_the_run(tmp_path):
    frame = create_random_posts(30, 30)
    frame["teaser"] = np.where(frame.label == "fake", "otters run the council", "the council met today")
    for include_examples in (True, False):
        result = run_data_audit(frame, tmp_path / str(include_examples), examples=include_examples)
        assert result.typed_summary.flagged_cues[0].name == "column:teaser"
        content = "".join(path.read_text(encoding="utf-8") for path in result.folder.iterdir())
        assert ("otters" in content) == include_examples


def test_accuracy_on_unseen_stories_is_reported_with_clean_as_the_next_step():
    summary = run_data_audit(create_story_posts()[0]).typed_summary
    assert summary.stories.unseen.before > 0.8
    assert summary.stories.unseen.after < 0.6
    assert "Accuracy falls on unseen stories" in [finding.title for finding in summary.findings]
    assert "unshortcut clean" in summary.next_steps[0]
