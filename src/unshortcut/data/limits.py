"""The size limits of input data."""

from unshortcut.core.errors import InputError

MAX_FILE_BYTES = 2_000_000_000
MAX_ROWS = 5_000_000
MAX_JSON_KEYS = 5_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000
MIN_ROWS_PER_CLASS = 10
ROWS_PER_CHUNK = 20_000


def check_limit(amount: int, limit: int, unit: str, subject: object, hint: str) -> None:
    """Raise an InputError that names `subject` and ends with `hint` if `amount` of `unit` exceeds `limit`."""
    if amount > limit:
        raise InputError(f"{subject} is over the limit of {limit:,} {unit}. {hint}")


def check_file_size(byte_count: int, path: object) -> None:
    """Raise an InputError if `byte_count`, the uncompressed size of `path`, exceeds `MAX_FILE_BYTES`."""
    check_limit(byte_count, MAX_FILE_BYTES, "uncompressed bytes", path, "Split it, or give a sample.")


def check_row_count(row_count: int, subject: object) -> None:
    """Raise an InputError if `row_count`, the length of `subject`, exceeds `MAX_ROWS`."""
    check_limit(row_count, MAX_ROWS, "rows", subject, "Give a sample of it.")
