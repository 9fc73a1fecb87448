import pytest

import unshortcut
from helpers.small_tables import create_claims, encode_csv, write_files
from unshortcut.core.config import DatasetConfig
from unshortcut.data.tables import read_table

CLAIMS = create_claims()
LONG_NAME = "On a scale of one to five how credible is it?"


@pytest.mark.parametrize(
    "frame",
    [
        CLAIMS.assign(pinned=["pinned", "no"] * 6),
        CLAIMS.rename(columns={"label": "fake"}),
        CLAIMS.assign(**{LONG_NAME: 3}),
        CLAIMS.set_axis(["Aussage", "Urteil"], axis="columns").assign(**{LONG_NAME: 3}),
    ],
)
def test_a_header_may_have_a_long_name_or_one_that_is_also_a_value(tmp_path, frame):
    dataset = unshortcut.inspect(write_files(tmp_path, {"a.csv": encode_csv(frame)}))
    assert dataset.texts == CLAIMS.text.tolist()


def test_a_first_row_with_a_column_name_as_a_value_is_data(tmp_path):
    frame = CLAIMS.assign(kind=["article"] + ["video"] * 11)
    assert len(unshortcut.inspect(write_files(tmp_path, {"a.csv": encode_csv(frame, header=False)}))) == 12


@pytest.mark.parametrize(
    ("first_line", "options", "row_count"),
    [
        ("Garlic reverses ageing", {}, 3),
        ("Garlic heals", {}, 3),
        ("text", {}, 2),
        ("Aussage", {}, 2),
        ("Was gesagt wurde", {"text": "Was gesagt wurde"}, 2),
    ],
)
def test_a_short_first_claim_is_not_a_header(tmp_path, first_line, options, row_count):
    path = write_files(tmp_path, {"a.txt": "\n".join([first_line, *CLAIMS.text[:2]])})
    assert len(read_table(path, DatasetConfig(**options), [])) == row_count
