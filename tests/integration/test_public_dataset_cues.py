import pandas as pd
import pytest

import unshortcut
from helpers.cue_data import find_flagged_names, run_data_audit

TRUE_FALSE = {"fake": "false", "real": "true"}


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("isot_subset", {}, {"word:(reuters)", "word:featured image"}),
        ("constraint/Constraint_Train.csv", {}, {"links", "length"}),
        ("pheme", TRUE_FALSE, {"column:topic"}),
    ],
)
def test_known_cues_rank_among_the_first_six(data, path, options, expected):
    assert expected <= set(find_flagged_names(data / path, **options)[:6])


def test_clean_removes_the_tags_of_isot(data):
    rows = unshortcut.clean(data / "isot_subset").dropna(subset="clean_text")
    assert not rows.clean_text.str.contains(r"\(Reuters\)|(?i:featured image)").any()
    assert rows.clean_text.str.split().str.len().sum() >= 0.97 * rows.text.str.split().str.len().sum()


def test_unseen_stories_approximate_the_unseen_events_of_pheme(data):
    frame = pd.read_csv(data / "pheme/processed-pheme.csv", dtype=str)
    stories = run_data_audit(frame[["text", "veracity"]], **TRUE_FALSE).typed_summary.stories
    assert stories.unseen.before > 0.85
    assert stories.unseen.after < 0.6
