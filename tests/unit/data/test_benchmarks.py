import hashlib
import json

import pytest

import unshortcut
from helpers.small_tables import SMALL, encode_csv, write_files
from support import ScriptedServer
from unshortcut import InputError
from unshortcut.data import benchmarks


def test_a_download_is_verified_and_stored_in_the_requested_cache(tmp_path, monkeypatch):
    files = {
        "/a/b/c0ffee/data/01.csv": encode_csv(SMALL[:2]),
        "/a/b/c0ffee/data/02.csv": encode_csv(SMALL[2:]),
    }
    download = benchmarks.Download(
        repository="a/b",
        commit="c0ffee",
        directory="data",
        files=["{01..02}.csv"],
        sha256=hashlib.sha256(b"".join(files.values())).hexdigest(),
    )
    specs = {"mine": benchmarks.BenchmarkSpec(credit="A test", download=download)}
    monkeypatch.setattr(benchmarks, "load_benchmark_specs", lambda: specs)
    with ScriptedServer(lambda _: (200, b"corrupt", {})) as server:
        monkeypatch.setattr(benchmarks, "HOST", server.address)
        with pytest.raises(InputError, match="checksum"):
            unshortcut.inspect("mine", cache=tmp_path)
        server.script = lambda _: (503, b"", {})
        with pytest.raises(InputError, match="Cannot download"):
            unshortcut.inspect("mine", cache=tmp_path)
        server.script = lambda path: (200, files[path], {})
        assert unshortcut.inspect("mine", cache=tmp_path).texts == SMALL.text.tolist()
    assert len(list(tmp_path.glob("datasets/mine-*/*.csv"))) == 2


def test_the_papers_release_is_read_with_its_rewrites(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSHORTCUT_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"COCO\.json"):
        unshortcut.inspect("coco")
    prefixes = {
        "datasets/COCO.json": "original",
        "extrinsic/data/word-choice/COCO_simple.json": "simple",
        "extrinsic/data/word-choice/COCO_complex.json": "complex",
        "SMF/data/neutral/original_COCO.json": "neutral original",
        "SMF/data/summary/word-choice_COCO_simple.json": "summarised simple",
    }
    for name, prefix in prefixes.items():
        records = [{"claim": f"{prefix} {row}", "label": row % 2} for row in range(4)]
        write_files(tmp_path, {name: json.dumps(records)})
    dataset = unshortcut.inspect("coco")
    assert dataset.labels.tolist() == [0, 1, 0, 1]
    assert dataset.ready == {"word-choice": ("complex", "simple")}
    assert dataset.columns.iloc[3].to_dict() == {
        "complex": "complex 3",
        "simple": "simple 3",
        "original_then_neutral": "neutral original 3",
        "simple_then_summary": "summarised simple 3",
    }


def test_every_benchmark_is_listed():
    table = unshortcut.datasets().set_index("name")
    assert len(table) == 18
    assert table.source["twitter16"] == "downloads"


def test_a_misspelt_benchmark_gets_a_suggestion():
    with pytest.raises(InputError, match="benchmark twitter15"):
        unshortcut.inspect("twiter15")
