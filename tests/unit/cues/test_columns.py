import numpy as np
import pytest

from helpers.cue_data import create_checks, create_random_posts, find_flagged_cues, find_flagged_names

POSTS = create_random_posts(40, 40)
IS_FAKE = (POSTS.label == "fake").to_numpy()
ROWS = np.arange(len(POSTS))


def test_columns_are_tested_by_value_host_and_date():
    days = ROWS % 28 + 1
    frame = POSTS.assign(
        desk=np.where(IS_FAKE, "blog", "wire"),
        page=[f"https://{host}.example.org/{row}" for row, host in enumerate(np.where(IS_FAKE, "a", "b"))],
        posted=[f"{year}-03-{day:02}" for year, day in zip(2017 - IS_FAKE, days, strict=True)],
        noise=days,
    )
    assert set(find_flagged_names(frame)) == {"column:desk", "column:page", "column:posted"}


@pytest.mark.parametrize(
    "ids",
    [
        ROWS + np.where(IS_FAKE, 100, 70_000),
        ROWS * 977 + np.where(IS_FAKE, 5 * 10**17, 7 * 10**17),
        [f"{site}-{row}" for row, site in enumerate(np.where(IS_FAKE, "blog", "wire"))],
        [f"doc{row + offset}" for row, offset in enumerate(np.where(IS_FAKE, 100, 9000))],
    ],
    ids=["consecutive ranges", "snowflake", "prefix", "prefixed number"],
)
def test_an_id_column_that_predicts_the_label_is_flagged(ids):
    assert find_flagged_names(POSTS.assign(post_id=ids)) == ["column:post_id"]


def test_a_row_counter_is_excluded_with_its_relation_to_the_label():
    assert create_checks(POSTS.assign(id=ROWS + 1)).excluded_columns == {"id": "row counter in label order"}
    shuffled = POSTS.sample(frac=1, random_state=0)
    assert create_checks(shuffled.assign(id=ROWS + 1)).excluded_columns == {"id": "row counter"}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("annotation", POSTS.label.str.upper()),
        ("label_id", IS_FAKE.astype(int)),
        ("verdict_text", np.where(IS_FAKE, np.where(ROWS % 2, "pants-fire", "doctored"), "accurate")),
    ],
)
def test_a_label_copy_is_excluded(name, values):
    checks = create_checks(POSTS.assign(**{name: values}), label="label")
    assert checks.excluded_columns == {name: "label copy"}
    assert not [result for result in checks.cue_results if result.flagged]


@pytest.mark.parametrize(
    ("name", "values"), [("has_photo", IS_FAKE), ("user_rating", IS_FAKE ^ (ROWS % 9 == 0))]
)
def test_a_predictive_column_is_not_mistaken_for_a_label_copy(name, values):
    assert find_flagged_names(POSTS.assign(**{name: values})) == [f"column:{name}"]


def test_missing_dates_have_a_readable_level():
    dates = np.where(IS_FAKE, "", [f"2019-05-{row % 28 + 1:02}" for row in ROWS])
    (result,) = find_flagged_cues(POSTS.assign(posted=dates))
    assert result.cue.levels[0] == "no date"
    assert result.cue.levels[-1].endswith(" to 2019-05-28")
