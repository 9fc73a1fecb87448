"""Public benchmarks by name: found in UNSHORTCUT_DATA, or downloaded at a pinned commit."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import Field

from unshortcut.core.cache_directory import get_cache_directory
from unshortcut.core.config import DatasetConfig, FrozenModel
from unshortcut.core.errors import InputError
from unshortcut.core.files import create_temporary_path
from unshortcut.core.resources import load_resource

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 60
_RELEASE_SOURCE = "the paper's release, linked from github.com/whr000001/TruthOverTricks"
_RELEASE_OPTIONS = {"text": "claim", "label": "label", "fake": "1"}
_RELEASE_SEARCH_DEPTH = 3
_NUMBER_RANGE = re.compile(r"\{(\d+)\.\.(\d+)\}")


class Download(FrozenModel):
    """Files in a GitHub repository at one commit."""

    repository: str
    commit: str
    directory: str = ""
    #: `{001..250}` expands to a range of zero-padded numbers.
    files: list[str]
    #: The checksum of the concatenated files.
    sha256: str

    def expand_file_names(self) -> list[str]:
        """Return `files` with each range of numbers expanded."""
        names = []
        for pattern in self.files:
            if match := _NUMBER_RANGE.search(pattern):
                numbers = range(int(match[1]), int(match[2]) + 1)
                names += [pattern.replace(match[0], str(number).zfill(len(match[1]))) for number in numbers]
            else:
                names.append(pattern)
        return names


class BenchmarkSpec(FrozenModel):
    """One entry of `resources/datasets.toml`."""

    credit: str
    terms: str = "No licence is known; ask its authors."
    #: The dataset's number and file name in the paper's release, where 1 is fake.
    paper_id: str | None = None
    release_name: str | None = None
    #: The dataset's directory under UNSHORTCUT_DATA, and the file to read there.
    directory: str | None = None
    file: str = ""
    #: Defaults for `DatasetConfig`.
    options: dict[str, Any] = Field(default_factory=dict)
    download: Download | None = None
    source: str = _RELEASE_SOURCE

    def format_fake_values(self) -> str:
        """Return the label values that mean fake, separated by commas."""
        return ", ".join(self.options.get("fake", ["fake" if self.directory else "1"]))


def load_benchmark_specs() -> dict[str, BenchmarkSpec]:
    """Return every benchmark by name."""
    return {name: BenchmarkSpec.model_validate(values) for name, values in load_resource("datasets").items()}


def resolve_benchmark(
    items: list[Any], config: DatasetConfig, cache_directory: Path | None
) -> tuple[list[Any], DatasetConfig]:
    """If `items` is a benchmark's name, return its path and its options, overridden by those in `config`.

    Other `items` are returned with `config`, unchanged. A download is stored under `cache_directory`.
    """
    if len(items) != 1 or not isinstance(items[0], str) or Path(items[0]).exists():
        return items, config
    name = items[0].lower()
    specs = load_benchmark_specs()
    if name not in specs:
        for match in get_close_matches(name, specs, n=1, cutoff=0.85):
            raise InputError(f"There is no file or benchmark {items[0]}. Did you mean the benchmark {match}?")
        return items, config
    path, options = _locate_benchmark(name, specs[name], cache_directory)
    if config.fake or config.real:
        options = {key: value for key, value in options.items() if key not in ("fake", "real")}
    user_options = {key: getattr(config, key) for key in config.model_fields_set}
    return [path], DatasetConfig.model_validate(options | user_options)


def download_benchmark(name: str, download: Download, cache_directory: Path | None) -> Path:
    """Return the directory with the files of `download`, cached by `name` under `cache_directory`."""
    from urllib.request import urlopen

    def fetch_file(file_name: str) -> bytes:
        url = "/".join(
            filter(None, [HOST, download.repository, download.commit, download.directory, file_name])
        )
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read())

    directory = get_cache_directory(cache_directory) / "datasets" / f"{name}-{download.sha256[:12]}"
    if directory.is_dir():
        return directory
    file_names = download.expand_file_names()
    try:
        with ThreadPoolExecutor(8) as pool:
            contents = list(pool.map(fetch_file, file_names))
    except OSError as error:
        raise InputError(
            f"Cannot download {name}: {error}.\nCheck the network, or put its files in UNSHORTCUT_DATA."
        ) from error
    if hashlib.sha256(b"".join(contents)).hexdigest() != download.sha256:
        raise InputError(
            f"The download of {name} does not match its checksum, so it was discarded. Try again."
        )
    with create_temporary_path(directory) as temporary_path:
        for file_name, content in zip(file_names, contents, strict=True):
            (temporary_path / file_name).parent.mkdir(parents=True, exist_ok=True)
            (temporary_path / file_name).write_bytes(content)
        temporary_path.rename(directory)
    return directory


def _locate_benchmark(
    name: str, spec: BenchmarkSpec, cache_directory: Path | None
) -> tuple[Path, dict[str, Any]]:
    if root := os.environ.get("UNSHORTCUT_DATA"):
        for depth in range(_RELEASE_SEARCH_DEPTH if spec.release_name else 0):
            if paths := sorted(Path(root).glob(f"{'*/' * depth}{spec.release_name}.json")):
                return paths[0], _RELEASE_OPTIONS
        if spec.directory and Path(root, spec.directory, spec.file).exists():
            return Path(root, spec.directory, spec.file), spec.options
    if spec.download:
        return download_benchmark(name, spec.download, cache_directory), spec.options
    expected_name = spec.directory or f"{spec.release_name}.json"
    raise InputError(
        f"unshortcut cannot download {name}. Get it from {spec.source},\n"
        f"and set UNSHORTCUT_DATA to the directory that holds {expected_name}."
    )
