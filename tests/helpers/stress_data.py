"""Generated posts whose label is stated by one token, and detectors that read it."""

import numpy as np
import pandas as pd

#: A stress test that loads no model.
NO_MODELS = {"llm": "none", "shortcuts": "none", "progress": False}
#: The same, with only the precomputed attack on the columns of `create_posts`.
READY_ONLY = NO_MODELS | {"attacks": "none", "ready": "volume=calm,loud"}
#: No edit changes a number.
FAKE_TOKEN = "7731"
REAL_TOKEN = "2208"
_WORDS = """the of and to in harbour council river school market doctor winter bridge farmer report railway
museum garden festival office village island forest engine letter window kitchen mountain painter library
station factory weather student airport theatre captain valley summer castle hospital orchard lawyer tunnel
opens closes builds visits follows counts carries paints sells finds repairs watches measures plans moves
small early quiet green northern public yellow ancient narrow heavy local empty modern rural second""".split()


def create_posts(fake_count, real_count, word_count=14, seed=0):
    """Return posts with the columns text, label, calm and loud. They are not near-duplicates."""
    rng = np.random.default_rng(seed)
    tokens = [FAKE_TOKEN] * fake_count + [REAL_TOKEN] * real_count
    bodies = []
    for token in tokens:
        words = [
            "".join(rng.choice(list("abcdeghilmnoprstu"), 7)) if index % 3 == 2 else f"{rng.choice(_WORDS)}"
            for index in range(word_count)
        ]
        bodies.append(f"The {token} {' '.join(words)}")
    return pd.DataFrame(
        {
            "text": [f"{body}." for body in bodies],
            "label": ["fake"] * fake_count + ["real"] * real_count,
            "calm": [f"It is noted: {body}." for body in bodies],
            "loud": [f"WOW! {body}!!" for body in bodies],
        }
    )


def score_by_claim(texts):
    return [0.9 if FAKE_TOKEN in text else 0.1 for text in texts]


def score_by_style(texts):
    """Miss every loud fake."""
    return [0.9 if FAKE_TOKEN in text and "WOW!" not in text else 0.1 for text in texts]
