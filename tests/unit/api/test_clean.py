import json
import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unshortcut
from helpers.cue_data import add_marker, create_random_posts, create_story_posts
from helpers.samples import mark_class
from unshortcut import InputError, TextCleaner
from unshortcut.api.clean import CLEAN_COLUMNS
from unshortcut.experiments import data_checks

POSTS = create_random_posts(60, 60)
TAGGED = mark_class(POSTS, "real", "OSLO (Newswire) - {}")
NEW_TEXT = "LIMA (Newswire) - Ferries stop at dusk."


@pytest.fixture
def output(caplog):
    caplog.set_level(logging.INFO, "unshortcut.output")
    return caplog


def has_issue(rows, issue):
    return rows.issues.str.contains(issue).to_numpy(bool)


def test_every_row_and_column_is_kept_and_only_the_tag_is_removed(output):
    frame = pd.concat([TAGGED, pd.DataFrame({"text": ["An unlabelled row."]})], ignore_index=True).assign(
        code="007"
    )
    rows = unshortcut.clean(frame)
    assert list(rows) == [*frame, *CLEAN_COLUMNS]
    pd.testing.assert_frame_equal(rows[list(frame)], frame)
    assert rows.clean_text[:-1].tolist() == POSTS.text.tolist()
    assert rows.issues.tolist() == [""] * len(POSTS) + ["dropped"]
    assert "changed 60 of 120 texts. Removed: (Newswire)" in output.text
    assert "Cue-only baseline on the texts: 100% before" in output.text


@pytest.mark.parametrize("max_sample_rows", [50_000, 300], ids=["all rows", "sampled rows"])
def test_weights_balance_the_remaining_cues(output, monkeypatch, max_sample_rows):
    monkeypatch.setattr(data_checks, "MAX_SAMPLE_ROWS", max_sample_rows)
    frame = add_marker(
        add_marker(create_random_posts(200, 200), " wow", 0.7, 0.2), " https://t.co/a", 0.3, 0.75, seed=5
    )
    rows = unshortcut.clean(frame)
    weights = rows.sample_weight.astype(float)
    for marker in ("wow", "https"):
        rates = (weights * rows.text.str.contains(marker)).groupby(rows.label).mean()
        assert rates["fake"] == pytest.approx(rates["real"], abs=0.01)
    assert f"Effective sample size: {weights.sum() ** 2 / (weights**2).sum():.0f} of 400" in output.text


def test_a_weak_word_is_left_as_content(output):
    frame = create_random_posts()
    frame.loc[:29, "text"] = frame.text.str.replace(r"^\w+", "potion", regex=True)
    assert (unshortcut.clean(frame).sample_weight == 1).all()
    assert "weak words that may be content: “potion”" in output.text


def test_a_cue_that_no_row_contradicts_is_reported_and_not_weighted(output):
    rows = unshortcut.clean(POSTS.assign(desk=np.where(POSTS.label == "fake", "blog", "wire")))
    assert "No weights can balance the column desk" in output.text
    assert (rows.sample_weight == 1).all()


def test_folds_keep_stories_together_and_have_both_classes():
    frame, stories = create_story_posts()
    rows = unshortcut.clean(frame)
    assert (rows.groupby("fold").label.nunique() == 2).all()
    assert sorted(set(rows.fold)) == [0, 1, 2, 3, 4]
    assert pd.crosstab(stories, rows.fold.to_numpy(int)).max(axis=1).sum() >= 0.95 * len(rows)


def test_stories_are_split_if_a_fold_would_be_empty(output):
    rows = unshortcut.clean(create_story_posts(story_count=4)[0])
    assert rows.groupby("fold").label.nunique().tolist() == [2] * 5
    assert "4 stories are split" in output.text


def test_duplicates_share_a_group_and_a_fold_and_conflicts_are_marked():
    frame = pd.concat([POSTS, POSTS[:1], POSTS[1:2].assign(label="real")], ignore_index=True)
    rows = unshortcut.clean(frame.assign(author=frame.index % 30), group="author")
    assert np.flatnonzero(has_issue(rows, "duplicate")).tolist() == [0, 1, 120, 121]
    assert np.flatnonzero(has_issue(rows, "conflicting_label")).tolist() == [1, 121]
    assert rows.duplicate_group.nunique() == len(POSTS)
    for column in ("duplicate_group", "author"):
        assert (rows.groupby(column).fold.nunique() == 1).all()


def test_the_test_part_is_cleaned_and_marked_but_not_learned_from():
    test = pd.concat([TAGGED[-1:], mark_class(create_random_posts(40, 40, seed=7), "fake", "[VIDEO] {}")])
    rows = unshortcut.clean(TAGGED, test=test)
    test_rows = rows[len(TAGGED) :]
    assert np.flatnonzero(has_issue(rows, "test_overlap")).tolist() == [119, 120]
    assert test_rows.clean_text.tolist() == [POSTS.text.iloc[-1], *test.text[1:]]
    assert test_rows.fold.isna().all()
    assert (test_rows.sample_weight == 1).all()


def test_flipped_labels_are_found():
    frame = add_marker(
        add_marker(create_random_posts(), " hoax scam lie", 0.9, 0), " data study report", 0, 0.9
    )
    is_flipped = frame.index % 30 == 0
    frame["label"] = np.where((frame.label == "fake") ^ is_flipped, "fake", "real")
    is_marked = has_issue(unshortcut.clean(frame), "likely_label_error")
    assert is_marked[is_flipped].mean() >= 0.5
    assert not is_marked[~is_flipped].any()


def test_a_classifier_at_chance_reports_no_label_errors(output):
    assert not has_issue(unshortcut.clean(POSTS), "likely_label_error").any()
    assert "Label errors were not checked" in output.text


def test_new_texts_are_cleaned_from_the_file_or_the_frame(tmp_path):
    path = unshortcut.clean(TAGGED, tmp_path / "clean.csv")
    assert unshortcut.clean(TAGGED, path) == path
    for source in (path, unshortcut.clean(TAGGED), TextCleaner.load(path).save(tmp_path / "copy")):
        assert TextCleaner.load(source).transform([NEW_TEXT, None]) == ["Ferries stop at dusk.", ""]


def test_a_foreign_rules_file_and_an_existing_column_are_not_overwritten(tmp_path):
    (tmp_path / "clean.csv.cleaner.json").write_text("notes")
    with pytest.raises(InputError, match="not written by clean"):
        unshortcut.clean(POSTS, tmp_path / "clean.csv")
    with pytest.raises(InputError, match="fold"):
        unshortcut.clean(POSTS.assign(fold=1))


def test_newer_or_damaged_rules_are_refused(tmp_path):
    path = TextCleaner().fit(TAGGED.text, TAGGED.label).save(tmp_path / "rules")
    rules = json.loads(path.read_text())
    damaged = {"artefacts": [rules["artefacts"][0] | {"pattern": "("}]}
    for change, expected in (({"format": 2}, "newer unshortcut"), (damaged, "is invalid")):
        path.write_text(json.dumps(rules | change))
        with pytest.raises(InputError, match=expected):
            TextCleaner.load(path)


def test_the_transformer_hides_the_tag_from_a_pipeline():
    pipeline = clone(make_pipeline(TextCleaner(), TfidfVectorizer(), LogisticRegression()))
    pipeline.fit(TAGGED.text, TAGGED.label)
    assert "newswire" not in pipeline[1].vocabulary_
    tagged, untagged = pipeline.predict_proba([f"OSLO (Newswire) - {POSTS.text[0]}", POSTS.text[0]])
    assert tagged == pytest.approx(untagged)


@pytest.mark.parametrize(("texts", "labels"), [("one text", [0]), (POSTS, POSTS.label), (POSTS.text, [0, 1])])
def test_the_transformer_refuses_bad_input(texts, labels):
    with pytest.raises(InputError):
        TextCleaner().fit(texts, labels)
