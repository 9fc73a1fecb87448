"""Atomic writes that never replace a file that unshortcut did not write."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from unshortcut.core.errors import InputError
from unshortcut.core.types import Json

#: Lists the files that unshortcut wrote in a directory.
MANIFEST_FILE = ".unshortcut.json"
#: Removed first and written last, so that its presence marks a result as complete.
SUMMARY_FILE = "summary.json"
IGNORED_FILE_PATTERN = re.compile(r"\.DS_Store$|\..*\.\d+\.partial$")


@contextmanager
def create_temporary_path(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, and delete it afterwards unless the caller has moved it."""
    temporary_path = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}.\nFree some space or choose another --out,"
            " then run the same command again; finished work is cached."
        ) from error
    finally:
        if temporary_path.is_dir():
            shutil.rmtree(temporary_path)
        elif temporary_path.exists():
            temporary_path.unlink()


def check_writable(target: Path) -> None:
    """Raise before any expensive work if `target` cannot be written."""
    with create_temporary_path(target) as temporary_path:
        temporary_path.touch()


def _read_manifest(directory: Path) -> Json:
    try:
        return dict(json.loads((directory / MANIFEST_FILE).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


def _get_managed_files(directory: Path) -> set[str]:
    """A form whose size has changed was filled in by the user, and is no longer ours to replace."""
    manifest = _read_manifest(directory)
    edited_forms = {
        name
        for name, size in manifest.get("forms", {}).items()
        if (directory / name).exists() and (directory / name).stat().st_size != size
    }
    return {MANIFEST_FILE, *manifest.get("files", [])} - edited_forms


def _get_staging_target(directory: Path) -> Path:
    """Stage inside an existing `directory`, since its parent may not be writable."""
    return directory / "result" if directory.is_dir() else directory.resolve()


def check_output_directory(directory: Path, kind: str, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Raise unless a result of `kind` can be written to `directory` without replacing any of `inputs`.

    Without `force`, the directory must be new, empty, or an earlier result of the same kind.
    """
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file. Name a directory with --out.")
    managed_files = _get_managed_files(directory)
    if any(path.resolve().parent == directory.resolve() and path.name in managed_files for path in inputs):
        raise InputError(
            f"{directory} holds this command's input, which would be replaced. Choose another --out."
        )
    if directory.is_dir() and not force:
        unmanaged_files = sorted(
            path.name
            for path in directory.iterdir()
            if path.name not in managed_files and not IGNORED_FILE_PATTERN.match(path.name)
        )
        if unmanaged_files:
            raise InputError(
                f"{directory} holds other files, such as {unmanaged_files[0]}."
                " Choose another --out, or add --force to write beside them."
            )
        existing_kind = _read_manifest(directory).get("kind", kind)
        if existing_kind != kind:
            raise InputError(
                f"{directory} holds a saved {existing_kind}."
                " Choose another --out, or add --force to replace it."
            )
    check_writable(_get_staging_target(directory))


@contextmanager
def write_directory_atomically(directory: Path, kind: str, forms: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a staging directory whose files then replace the earlier result in `directory`.

    Other files there are kept. `kind` is recorded in the manifest, and `forms` names the files that the
    user is expected to fill in.
    """
    directory = directory.resolve()
    with create_temporary_path(_get_staging_target(directory)) as staging_directory:
        staging_directory.mkdir()
        yield staging_directory
        names = sorted(path.name for path in staging_directory.iterdir())
        form_sizes = {name: (staging_directory / name).stat().st_size for name in forms}
        manifest = {"kind": kind, "files": names, "forms": form_sizes}
        (staging_directory / MANIFEST_FILE).write_text(json.dumps(manifest), encoding="utf-8")
        if not directory.exists():
            staging_directory.rename(directory)
            return
        # The directory itself is kept, since it may be a shell's working directory.
        outdated_files = _get_managed_files(directory) - {MANIFEST_FILE}
        for path in sorted(directory.iterdir(), key=lambda path: path.name != SUMMARY_FILE):
            if path.name in outdated_files:
                path.unlink()
        for name in sorted([MANIFEST_FILE, *names], key=lambda name: name == SUMMARY_FILE):
            shutil.move(staging_directory / name, directory / name)


def add_file(directory: Path, name: str, content: str | bytes, force: bool = False) -> Path:
    """Write `content` to the file `name` in the earlier result `directory`, and return its path.

    `force` permits replacing a file that unshortcut did not write.
    """
    manifest = _read_manifest(directory)
    target = directory / name
    if manifest and target.exists() and name not in manifest["files"] and not force:
        raise InputError(f"{target} was not written by unshortcut. Move it, or add --force.")
    manifest["files"] = sorted({name, *manifest.get("files", [])})
    for path, data in ((directory / MANIFEST_FILE, json.dumps(manifest)), (target, content)):
        with create_temporary_path(path) as temporary_path:
            temporary_path.write_bytes(data.encode() if isinstance(data, str) else data)
            temporary_path.replace(path)
    return target
