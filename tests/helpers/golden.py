"""The runs whose results are pinned. `tests/fixtures/golden` holds their summaries as 0.4.2 wrote them."""

import zlib

import unshortcut
from support import DEMO, add_style_columns, create_planted_posts

OPTIONS = {"llm": "none", "shortcuts": "none", "ready": "tone=formal,informal", "progress": False}


def score_by_wording(texts):
    """Reads the planted tag, but takes every formal text for real."""
    return [
        0.8 * ("(Newswire)" not in text and "hereby" not in text) + zlib.crc32(text.encode()) % 10 / 100
        for text in texts
    ]


def run_audit():
    return unshortcut.audit(add_style_columns(create_planted_posts()), detectors="tfidf", **OPTIONS)


def run_stress():
    return unshortcut.stress(
        add_style_columns(create_planted_posts()), score_by_wording, attacks="none", **OPTIONS
    )


def run_study(directory):
    path = directory / "study.toml"
    path.write_text(f"shortcuts = 'none'\ndetectors = 'tfidf'\n[datasets.posts]\ndata = '{DEMO}'\n")
    return unshortcut.study(path, llm="none", progress=False)
