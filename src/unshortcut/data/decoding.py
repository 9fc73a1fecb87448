"""Opens a text file, which may be gzipped."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import chardet

from unshortcut.core.errors import InputError
from unshortcut.data import limits

SAMPLE_BYTES = 8_000_000
#: The codec for each result of chardet that is accepted without --encoding.
CODECS = {
    "ascii": "utf-8",
    "utf-8": "utf-8",
    "utf-8-sig": "utf-8-sig",
    "utf-16": "utf-16",
    "utf-16-le": "utf-16-le",
    "utf-16-be": "utf-16-be",
    "cp1252": "cp1252",
}
_CANDIDATES = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC


@contextmanager
def open_text(path: Path, encoding: str | None, notes: list[str]) -> Iterator[TextIO]:
    """Open `path` in `encoding`, or in the one that chardet reports, which is added to `notes`."""
    open_file: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with open_file(path, "rb") as file:
        sample = file.read(SAMPLE_BYTES)
        if open_file is gzip.open:
            # A seek decompresses in constant memory and stops at the end of the data.
            limits.check_file_size(file.seek(limits.MAX_FILE_BYTES + 1), path)
    if not encoding:
        result = chardet.detect(sample, encoding_era=_CANDIDATES, max_bytes=SAMPLE_BYTES, compat_names=False)
        if result["encoding"] not in CODECS:
            raise InputError(
                f"{path} is not text in UTF-8, UTF-16 or Windows-1252, as far as can be detected"
                f" (best match: {result['encoding'] or result['mime_type']}).\nName its encoding,"
                " such as --encoding cp1250, or --encoding latin-1, which accepts every byte."
            )
        encoding = CODECS[result["encoding"]]
        if not encoding.startswith("utf-8"):
            notes.append(f"Read {path.name} as {encoding}.")
    try:
        text_file = open_file(path, "rt", encoding=encoding, newline="")
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not known. Try utf-8, cp1251 or gb18030.") from error
    with text_file:
        try:
            yield text_file
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding} throughout. Save it as UTF-8, or name another --encoding."
            ) from error
