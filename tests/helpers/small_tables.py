"""Small labelled tables for the reader tests."""

import pandas as pd

SMALL = pd.DataFrame(
    {
        "id": ["580320995266936833", "2", "3", "4"],
        "text": [
            "The café, they say, is “shut”",
            'He said "no"; she left',
            "Two lines\nof the text",
            "Crème brûlée cures the flu",
        ],
        "label": ["real", "fake", "real", "fake"],
    }
)


def create_claims(row_count=12):
    return pd.DataFrame(
        {
            "text": [f"The council opened bridge number {row} on Friday" for row in range(row_count)],
            "label": ["real", "fake"] * (row_count // 2),
        }
    )


def encode_csv(frame=SMALL, encoding="utf-8", prefix="", **options):
    return (prefix + frame.to_csv(index=False, **options)).encode(encoding)


def write_files(directory, contents):
    """Write `contents`, strings or bytes by relative path, and return the first path."""
    for name, content in contents.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory / next(iter(contents))
