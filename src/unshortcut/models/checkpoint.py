"""Identifies a model's weights without loading them."""

import functools
import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unshortcut.core.errors import InputError, ModelError
from unshortcut.core.hashing import hash_json

logger = logging.getLogger(__name__)

_MAX_HUB_TIMEOUT_SECONDS = 1_000_000
#: The files that determine a model's outputs: weights, configuration and vocabulary.
_MODEL_FILE_PATTERNS = ("*.safetensors", "config.json", "*token*.json", "vocab.*", "merges.txt", "*.model")


@dataclass(frozen=True)
class Checkpoint:
    """A model's files.

    Args:
        name: A Hugging Face name or a local directory.
        pinned_revision: The commit to use. Default: the downloaded one, or else the latest.
    """

    name: str
    pinned_revision: str | None = None

    def __post_init__(self) -> None:
        if (self.name.startswith(".") or Path(self.name).is_absolute()) and not self.is_directory:
            raise InputError(f"There is no model directory {self.name}.")

    @property
    def is_directory(self) -> bool:
        """Whether `name` is a local directory."""
        return Path(self.name).is_dir()

    @property
    def short_name(self) -> str:
        """The last component of `name`."""
        return Path(self.name).name

    @property
    def revision(self) -> str:
        """The commit on the Hub or, for a directory, a hash of its files' sizes and modification times."""
        if self.is_directory:
            paths = sorted(path for path in Path(self.name).iterdir() if path.is_file())
            return hash_json([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths])
        return self.pinned_revision or _fetch_config(self).parent.name

    @property
    def fingerprint(self) -> str:
        """Like `revision`, but a directory is hashed by content, so that a copy has the same value."""
        if self.is_directory:
            return _hash_model_files(Path(self.name).resolve(), self.revision)
        return self.revision

    @property
    def config(self) -> dict[str, Any]:
        """The contents of config.json."""
        with translate_errors(self):
            path = Path(self.name, "config.json") if self.is_directory else _fetch_config(self)
            config: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        return config

    def get_cache_config(self) -> dict[str, str]:
        """Return what identifies the weights in a cache key."""
        return {"model": self.name, "revision": self.revision}

    def find_file(self, filename: str) -> Path | None:
        """Return the path of `filename`, downloading it once, or None if the checkpoint has no such file."""
        if self.is_directory:
            path = Path(self.name, filename)
            return path if path.is_file() else None
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        # The Hub's own cache returns a sentinel for a file that it knows to be absent.
        if cached is not None or self.read_record(f"{filename}.absent") is not None:
            return None
        with translate_errors(self):
            try:
                return Path(hf_hub_download(self.name, filename, revision=self.revision))
            except errors.EntryNotFoundError as error:
                # Some mirrors answer 403 for a file that does not exist.
                if _get_http_status(error) == 404 or _get_http_status(error.__cause__) in (403, 404):
                    self.write_record(f"{filename}.absent", "")
                else:
                    logger.warning("Cannot reach the Hub; assuming that %s has no %s.", self.name, filename)
        return None

    def read_record(self, name: str) -> str | None:
        """Return the text that `write_record` stored under `name`, if any."""
        path = self._get_record_path(name)
        return path.read_text(encoding="utf-8") if path.is_file() else None

    def write_record(self, name: str, text: str) -> None:
        """Store `text`, a fact about this Hub revision, under `name`, so that later runs need no network."""
        path = self._get_record_path(name)
        # With a read-only cache, the next run asks the Hub again.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

    def _get_record_path(self, name: str) -> Path:
        from huggingface_hub.constants import HF_ASSETS_CACHE

        return Path(HF_ASSETS_CACHE, "unshortcut", self.name.replace("/", "--"), f"v1-{self.revision}", name)


def _get_http_status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


@functools.cache
def _hash_model_files(directory: Path, _revision: str) -> str:
    digests = {}
    for path in {path for pattern in _MODEL_FILE_PATTERNS for path in directory.glob(pattern)}:
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hash_json(digests)


@functools.cache
def _fetch_config(checkpoint: Checkpoint) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with translate_errors(checkpoint):
        cached = try_to_load_from_cache(checkpoint.name, "config.json", revision=checkpoint.pinned_revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(checkpoint.name, "config.json", revision=checkpoint.pinned_revision))


@contextmanager
def translate_errors(checkpoint: Checkpoint) -> Iterator[None]:
    """Convert a failure to download or load `checkpoint` into a ModelError with a hint."""
    try:
        _limit_hub_timeout()
        yield
    except ModelError:
        raise
    except Exception as error:
        description = _describe_error(checkpoint, error)
        raise ModelError(f"Cannot load the model {checkpoint.name}: {description}") from error


def _limit_hub_timeout() -> None:
    """An HF_HUB_ETAG_TIMEOUT that means "no timeout" overflows in the HTTP client on a new connection."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_HUB_TIMEOUT_SECONDS)


def _describe_error(checkpoint: Checkpoint, error: BaseException) -> str:
    from huggingface_hub import errors

    detail = str(error).strip().partition("\n")[0] or type(error).__name__
    if checkpoint.is_directory:
        return f"{detail}\nThe directory needs config.json, a tokenizer and safetensors weights."
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, errors.GatedRepoError) or _get_http_status(cause) == 403:
            return (
                f"access was refused.\nIf it is gated, accept its terms at huggingface.co/{checkpoint.name}"
                " and run `hf auth login`; or name another model."
            )
        if isinstance(cause, errors.RepositoryNotFoundError | errors.HFValidationError):
            return "there is no such directory, and no such public model on huggingface.co. Check the name."
        cause = cause.__cause__
    return (
        f"{detail}\nA model is downloaded once, on first use: connect to the network and run the"
        " same command again, or name a local directory."
    )
