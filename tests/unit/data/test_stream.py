import pandas as pd
import pytest

from helpers.small_tables import SMALL, encode_csv, write_files
from unshortcut import InputError
from unshortcut.core.config import DatasetConfig
from unshortcut.data.output import write_table
from unshortcut.data.stream import stream_rows

ARTICLES = pd.DataFrame({"title": ["A bridge has opened"], "text": ["The long body of the article"]})


def copy_with_score(data, output_path):
    write_table(
        output_path, (rows.assign(score=1) for rows, _ in stream_rows(data, DatasetConfig(), ["score"]))
    )


@pytest.mark.parametrize("name", ["text", "wording"])
def test_a_single_column_saved_with_its_index_keeps_its_header(tmp_path, name):
    pd.DataFrame({name: ["The ferry is late again today.", "Rye bread cures baldness."]}).to_csv(
        tmp_path / "a.csv"
    )
    copy_with_score(tmp_path / "a.csv", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines()[:2] == [
        f",{name},score",
        "0,The ferry is late again today.,1",
    ]


def test_csv_cells_and_headers_are_copied_unchanged(tmp_path):
    lines = [", text ,n,n", '0,"A claim in\r\ntwo lines",007,1.50', '1,"Private \ue001 and\rmore",\x1f, x ']
    copy_with_score(write_files(tmp_path, {"a.csv": "\r\n".join(lines)}), tmp_path / "b.csv")
    assert (
        tmp_path / "b.csv"
    ).read_bytes().decode() == f"{lines[0]},score\r\n{lines[1]},1\r\n{lines[2]},1\r\n"


@pytest.mark.parametrize("index", [pd.Index(list("wxyz")), pd.Index([9, 7, 5, 4], name="key"), range(5, 9)])
def test_a_parquet_index_and_types_are_kept(tmp_path, index):
    frame = SMALL.assign(count=pd.array([1, None, 3, 4], "Int32"), kind=pd.Categorical(list("abab")))
    frame = frame.set_axis(index)
    frame.to_parquet(tmp_path / "a.parquet")
    copy_with_score(tmp_path / "a.parquet", tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "b.parquet"), frame.assign(score=1))


def test_sources_with_different_columns_are_aligned(tmp_path):
    sources = [ARTICLES.assign(key=2**60 + 1), ARTICLES[["text"]]]
    copy_with_score(sources, tmp_path / "b.csv")
    assert pd.read_csv(tmp_path / "b.csv", dtype=str).key.fillna("").tolist() == [str(2**60 + 1), ""]


def test_the_trained_column_is_used_and_the_notes_are_reported(tmp_path):
    path = write_files(tmp_path, {"a.csv": encode_csv(ARTICLES, prefix="An export\n")})
    notes = []
    ((_, texts),) = stream_rows(path, DatasetConfig(), [], ["Title"], notes)
    assert texts == ARTICLES.title.tolist()
    assert notes == ["Skipped 1 title row(s) above the table.", "Text: title."]


def test_a_missing_trained_column_is_replaced_only_without_ambiguity():
    with pytest.raises(InputError, match="trained on headline"):
        list(stream_rows(ARTICLES, DatasetConfig(), [], ["headline"]))
    notes = []
    list(stream_rows(ARTICLES[["text"]], DatasetConfig(), [], ["headline"], notes))
    assert notes == ["The model was trained on headline, which the DataFrame lacks.", "Text: text."]
    ((_, texts),) = stream_rows(ARTICLES, DatasetConfig(text="title"), [], ["headline"])
    assert texts == ARTICLES.title.tolist()
