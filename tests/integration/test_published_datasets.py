import hashlib

import pytest

import unshortcut
from unshortcut import InputError
from unshortcut.data.benchmarks import load_benchmark_specs

TRUE_FALSE = {"fake": "false", "real": "true"}
GRADES = {"fake": ["pants-fire", "false", "barely-true"], "real": ["half-true", "mostly-true", "true"]}


@pytest.mark.parametrize(
    ("path", "options", "fake_count", "real_count"),
    [
        ("rumoureval2017", TRUE_FALSE, 74, 145),
        ("pheme", TRUE_FALSE, 638, 1067),
        ("twitter15", TRUE_FALSE, 370, 372),
        ("twitter15_stray_cr", {}, 370, 372),
        ("celebrity", {}, 250, 250),
        ("fakenewsamt", {}, 240, 240),
        ("fakenewsnet/politifact_titles", {}, 430, 430),
        ("fakenewsnet/gossipcop_titles", {}, 2732, 2732),
        ("isot_subset", {}, 1413, 989),
        ("constraint/Constraint_Train.csv", {}, 3060, 3360),
        ("constraint/Constraint_Train.xlsx", {}, 3060, 3360),
        ("spanish_fakenews/train.xlsx", {}, 338, 338),
        ("fake_or_real_news_subset", {}, 43, 56),
        ("restyled/twitter15.jsonl", {}, 200, 200),
    ],
)
def test_published_datasets_give_their_counts(data, path, options, fake_count, real_count):
    summary = unshortcut.inspect(data / path, **options).summary
    assert (summary["fake"], summary["real"]) == (fake_count, real_count)
    assert summary["english"] == ("spanish" not in path)


@pytest.mark.parametrize(("name", "row_count"), [("train", 10269), ("valid", 1284), ("test", 1283)])
def test_liar_loses_no_row_to_its_quotes(data, name, row_count):
    dataset = unshortcut.inspect(data / f"liar/{name}.tsv", **GRADES)
    assert len(dataset) == row_count
    assert set(dataset.label_values) == {*GRADES["fake"], *GRADES["real"]}


def test_one_source_per_class_with_a_huge_cell(data):
    directory = data / "fakenewsnet"
    sources = [
        f"fake={directory}/publisher/politifact_fake.csv",
        f"real={directory}/politifact_titles/politifact_real.csv",
    ]
    assert unshortcut.inspect(sources).summary["fake"] == 432


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("antivax_ids_only", "no text"),
        ("constraint", "mixes splits"),
        ("constraint/Constraint_Test.csv", "no label"),
        ("liar/test.tsv", "6 values"),
    ],
)
def test_unreadable_published_files_report_the_cause(data, path, cause):
    with pytest.raises(InputError, match=cause):
        unshortcut.inspect(data / path)


@pytest.mark.parametrize("name", [name for name, spec in load_benchmark_specs().items() if spec.download])
def test_download_checksums_match_the_published_files(data, name):
    spec = load_benchmark_specs()[name]
    directory = data / ("twitter15_stray_cr" if name == "twitter15" else spec.directory)
    if not directory.is_dir():
        pytest.skip(f"UNSHORTCUT_DATA has no {spec.directory}")
    content = b"".join(
        (directory / file_name).read_bytes() for file_name in spec.download.expand_file_names()
    )
    assert hashlib.sha256(content).hexdigest() == spec.download.sha256
    assert len(unshortcut.inspect(name)) > 400
