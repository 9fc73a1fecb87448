"""The directory layouts of published datasets."""

import json
from pathlib import Path

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.data.decoding import open_text
from unshortcut.data.tables import read_table

_RELEASE_SEARCH_DEPTH = 3
_RELEASE_NAMES = {"llm-generation": "vanilla"}


def read_text_file(path: Path, config: DatasetConfig, notes: list[str]) -> str:
    """Return the content of `path`, decoded as `config` says, and add inferences to `notes`."""
    with open_text(path, config.encoding, notes) as file:
        return file.read()


def read_published_layout(directory: Path, config: DatasetConfig, notes: list[str]) -> pd.DataFrame | None:
    """Return the rows of `directory` if it is Twitter15, Twitter16 or RumourEval, or else None.

    `config` gives the encoding, and inferences are added to `notes`.
    """
    try:
        if (directory / "label.txt").is_file() and (directory / "source_tweets.txt").is_file():
            return _read_twitter(directory, config, notes)
        if any(directory.glob("*/subtaskB.json")):
            return _read_rumoureval(directory)
    except (ValueError, KeyError, OSError) as error:
        raise InputError(f"A file in {directory} is damaged: {error}") from error
    return None


def add_released_rewrites(frame: pd.DataFrame, path: Path, notes: list[str]) -> dict[str, tuple[str, ...]]:
    """Add the paper's released rewrites of `path` to `frame`, and return the columns of each attack.

    Attacks are in `extrinsic/data/<attack>/<dataset>_<style>.json`. Their SMF rewrites are in
    `SMF/data/<mitigation>/<attack>_<dataset>_<style>.json`, and become `<style>_then_<mitigation>`.
    Inferences are added to `notes`.
    """
    if path.suffix != ".json" or "claim" not in frame:
        return {}

    def add_column(name: str, rewrite_path: Path) -> None:
        rewrites = read_table(rewrite_path, DatasetConfig(), notes)
        if len(rewrites) != len(frame):
            raise InputError(
                f"{rewrite_path} has {len(rewrites):,} rows and {path} has {len(frame):,}. They must match."
            )
        frame[name] = rewrites["claim" if "claim" in rewrites else rewrites.columns[0]]

    def find_files(pattern: str) -> list[Path]:
        roots = path.resolve().parents[:_RELEASE_SEARCH_DEPTH]
        return sorted(match for root in roots for match in root.glob(pattern))

    attack_columns: dict[str, tuple[str, ...]] = {}
    styles_by_file_name = {f"original_{path.name}": "original"}
    for rewrite_path in find_files(f"extrinsic/data/*/{path.stem}_*.json"):
        attack = rewrite_path.parent.name.replace("_", "-")
        attack = _RELEASE_NAMES.get(attack, attack)
        style = rewrite_path.stem.removeprefix(f"{path.stem}_")
        add_column(style, rewrite_path)
        attack_columns[attack] = (*attack_columns.get(attack, ()), style)
        styles_by_file_name[f"{rewrite_path.parent.name}_{rewrite_path.name}"] = style
    for file_name, style in styles_by_file_name.items():
        for rewrite_path in find_files(f"SMF/data/*/{file_name}"):
            add_column(f"{style}_then_{rewrite_path.parent.name}", rewrite_path)
    return attack_columns


def _read_twitter(directory: Path, config: DatasetConfig, notes: list[str]) -> pd.DataFrame:
    """The lines are `label:id` in one file, and `id<tab>text` in the other."""
    labels = {}
    for line in read_text_file(directory / "label.txt", config, notes).splitlines():
        label, _, tweet_id = line.rpartition(":")
        labels[tweet_id.strip()] = label
    texts = {}
    for line in read_text_file(directory / "source_tweets.txt", config, notes).split("\n"):
        tweet_id, _, text = line.partition("\t")
        texts[tweet_id.strip()] = text
    rows = [
        (tweet_id, texts.get(tweet_id, ""), labels.get(tweet_id, ""))
        for tweet_id in texts | labels
        if tweet_id
    ]
    return pd.DataFrame(rows, columns=["id", "text", "label"])


def _read_rumoureval(directory: Path) -> pd.DataFrame:
    """Each thread has a directory, and only its source tweet is labelled."""
    labels: dict[str, str] = {}
    for label_path in sorted(directory.glob("*/subtaskB.json")):
        labels |= json.loads(label_path.read_bytes())
    tweet_paths = {path.stem: path for path in directory.rglob("source-tweet/*.json")}
    rows = []
    for tweet_id, label in labels.items():
        row = {"id": tweet_id, "label": label}
        if path := tweet_paths.get(tweet_id):
            row["text"] = json.loads(path.read_bytes())["text"]
            row |= dict(zip(("split", "event"), path.relative_to(directory).parts[:-3], strict=False))
        rows.append(row)
    return pd.DataFrame(rows, columns=["id", "text", "label", "split", "event"]).fillna("")
