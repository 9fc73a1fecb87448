import csv
import gzip
import json
import time
import tracemalloc
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import unshortcut
from helpers.small_tables import SMALL, create_claims, encode_csv, write_files
from unshortcut import InputError
from unshortcut.data import decoding, limits
from unshortcut.data.formats import workbook

NESTED_POSTS = [{"id": row.id, "post": {"text": row.text}, "label": row.label} for row in SMALL.itertuples()]
EQUIVALENT_FILES = {
    "semicolons.csv": encode_csv(sep=";"),
    "tabs.txt": encode_csv(sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "windows.csv": encode_csv(encoding="cp1252", lineterminator="\r\n"),
    "classic-mac.csv": encode_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "byte-order-mark.csv": encode_csv(encoding="utf-8-sig"),
    "title.csv": encode_csv(prefix="Posts to check,,\nExported in May\n\n"),
    "hint.csv": encode_csv(sep=";", prefix="sep=;\n"),
    "empty-rows.csv": encode_csv() + b",,\n\n,,\n",
    "cased.csv": encode_csv(SMALL.assign(label=[" Real", "FAKE ", "REAL", "Fake"]).rename(columns=str.upper)),
    "quoted.csv": encode_csv(quoting=csv.QUOTE_ALL),
    "compressed.csv.gz": gzip.compress(encode_csv()),
    "lines.json": SMALL.to_json(orient="records", lines=True),
    "split.json": SMALL.to_json(orient="split"),
    "columns.json": SMALL.to_json(),
    "by-id.json": SMALL.set_index("id").to_json(orient="index"),
    "nested.json": json.dumps({"data": {"posts": NESTED_POSTS}}),
    "lists.parquet": SMALL.assign(tags=[["a", "b"], [], None, ["c"]]).to_parquet(),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_dataset(tmp_path, name):
    dataset = unshortcut.inspect(write_files(tmp_path, {name: EQUIVALENT_FILES[name]}))
    assert dataset.summary == unshortcut.inspect(SMALL).summary
    assert dataset.texts == SMALL.text.tolist()
    assert dataset.ids == SMALL.id.tolist()


@pytest.mark.parametrize(
    "text", ["Entrée: The school canteen serves plastic rice \x93.", "A note ~{in~} braces, +AGE- too"]
)
def test_valid_utf8_is_read_as_utf8(tmp_path, text):
    write_files(tmp_path, {"fake/a.txt": text, "real/b.txt": "The town hall has reopened"})
    assert unshortcut.inspect(tmp_path).texts[0] == text


@pytest.mark.parametrize("sample_bytes", [30, 63, 64])
def test_utf8_is_read_wherever_the_sample_ends(tmp_path, monkeypatch, sample_bytes):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", sample_bytes)
    frame = create_claims().assign(text=lambda frame: frame.text + " ééééééé")
    assert (
        unshortcut.inspect(write_files(tmp_path, {"a.csv": encode_csv(frame)})).texts == frame.text.tolist()
    )


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Rząd ogłosił, że szczepionki są bezpieczne dla większości dzieci"),
        ("mac_roman", "“It’s over,” the mayor said, and didn’t return"),
        ("cp1251", "Правительство сообщило о новых правилах для школ"),
    ],
)
def test_other_encodings_are_rejected_until_named(tmp_path, encoding, text):
    path = write_files(tmp_path, {"a.csv": encode_csv(create_claims().assign(text=text), encoding)})
    with pytest.raises(InputError, match="--encoding"):
        unshortcut.inspect(path)
    assert unshortcut.inspect(path, encoding=encoding).texts[0] == text


def test_a_stray_byte_suggests_latin_1(tmp_path):
    write_files(
        tmp_path, {"fake/a.txt": b"The mayor is a hologram.\x9d", "real/b.txt": "The mayor resigned."}
    )
    with pytest.raises(InputError, match="--encoding latin-1"):
        unshortcut.inspect(tmp_path)
    assert len(unshortcut.inspect(tmp_path, encoding="latin-1")) == 2


def test_an_unclosed_quote_consumes_no_row(tmp_path):
    content = 'text,label\n"One of the claims,fake\nA plain claim here,real\nIt ends in a quote",fake\n'
    assert len(unshortcut.inspect(write_files(tmp_path, {"a.csv": content}))) == 3


def test_a_tsv_keeps_its_quotes_only_if_it_uses_no_quoting(tmp_path):
    texts = ['"The dam is about to fail"', '"Nonsense" was the reply']
    unquoted = f"text\tlabel\n{texts[0]}\tfake\n{texts[1]}\treal\n"
    quoted = encode_csv(pd.DataFrame({"text": texts, "label": ["fake", "real"]}), sep="\t")
    for content in (unquoted, quoted):
        assert unshortcut.inspect(write_files(tmp_path, {"a.tsv": content})).texts == texts


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", b"%PDF", "kind of file"),
        ("a.csv", b"", "empty"),
        ("a.csv", b"text,label\n", "no rows"),
        ("a.xlsx", b"text", "as .xlsx"),
        ("a.ods", b"text", "as .ods"),
        ("a.parquet", b"text", "as .parquet"),
        ("a.jsonl", b'{"a": 1}\n{"a": 2}\n{"a":', "Line 3"),
        ("a.csv", b"PK\3\4\0\0\0\0", "not text"),
    ],
)
def test_an_invalid_file_reports_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        unshortcut.inspect(write_files(tmp_path, {name: content}))


def test_oversized_files_and_texts_are_rejected(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    for source in (tmp_path / "big.csv", SMALL.assign(text="a" * (limits.MAX_TEXT_CHARACTERS + 1))):
        with pytest.raises(InputError, match="over the limit"):
            unshortcut.inspect(source, text="text")


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_LINE_CHARACTERS"])
def test_one_huge_gzipped_line_is_rejected_without_loading_it(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 500_000)
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 1000)
    path = write_files(tmp_path, {"a.csv.gz": gzip.compress(b"a" * 30_000_000, compresslevel=1)})
    unshortcut.inspect(write_files(tmp_path, {"imports.csv": encode_csv()}))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over the limit"):
            unshortcut.inspect(path)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_small_parquet_file_that_decodes_to_gigabytes_is_rejected(tmp_path, is_nested):
    column = pa.DictionaryArray.from_arrays([0] * 5000, ["a" * 800_000])
    if is_nested:
        column = pa.ListArray.from_arrays([0, 5000], column)
    pq.write_table(pa.table({"text": column}), tmp_path / "a.parquet", compression="zstd", store_schema=False)
    assert (tmp_path / "a.parquet").stat().st_size < 2000
    with pytest.raises(InputError, match="uncompressed bytes"):
        unshortcut.inspect(tmp_path / "a.parquet")


def test_json_keyed_by_id_is_read_under_any_field_names(tmp_path):
    frame = create_claims(3000).set_axis(["wording", "outcome"], axis="columns").rename(index="p{}".format)
    dataset = unshortcut.inspect(write_files(tmp_path, {"a.json": frame.to_json(orient="index")}))
    assert dataset.ids == frame.index.tolist()


def test_json_with_too_many_keys_is_rejected(tmp_path):
    records = [{f"key{index}": "A claim"} for index in range(limits.MAX_JSON_KEYS + 1)]
    with pytest.raises(InputError, match="distinct keys"):
        unshortcut.inspect(write_files(tmp_path, {"a.json": json.dumps(records)}))


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576"])
def test_a_distant_cell_in_a_workbook_is_cheap(tmp_path, cell):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([SMALL.columns, *SMALL.to_numpy()]):
            sheet.write_row(index, 1, row)
        sheet.write(cell, "x")
    start = time.process_time()
    assert unshortcut.inspect(tmp_path / "a.xlsx", text=2).texts == SMALL.text.tolist()
    assert time.process_time() - start < 5


def test_an_ods_sheet_is_read_unless_its_range_is_too_large(tmp_path, monkeypatch):
    frame = create_claims(4)
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in [frame.columns, *frame.to_numpy()]
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Posts">{rows}</table:table>')
    assert unshortcut.inspect(tmp_path / "a.ods").texts == frame.text.tolist()
    monkeypatch.setattr(workbook, "MAX_DENSE_CELLS", 9)
    with pytest.raises(InputError, match="used range of the sheet Posts"):
        unshortcut.inspect(tmp_path / "a.ods")
