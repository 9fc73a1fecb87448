from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unshortcut import InputError
from unshortcut.detectors.adapters.decoding import decode_batch
from unshortcut.detectors.adapters.outputs import OutputParser

GRADES = ["pants-fire", "false", "barely-true", "half-true", "mostly-true", "true"]
LabelledScore = namedtuple("LabelledScore", "label score")


@dataclass
class Prediction:
    label: str
    confidence: float


def parse_scores(batch, text_count, fake_labels=(), classes=()):
    return OutputParser(fake_labels, classes).parse(decode_batch(batch, text_count))


def get_top_class(p_fake, names=("real", "fake")):
    return names[p_fake >= 0.5], max(p_fake, 1 - p_fake)


def split_top_classes(scores, names=("real", "fake")):
    return [list(column) for column in zip(*(get_top_class(p, names) for p in scores), strict=True)]


#: Each function encodes a list of P(fake) as some library or service returns it.
ENCODERS = {
    "list": list,
    "generator": lambda scores: (p for p in scores),
    "series": pd.Series,
    "strings": lambda scores: [repr(p) for p in scores],
    "column": lambda scores: np.array(scores)[:, None],
    "matrix": lambda scores: np.array([[1 - p, p] for p in scores]),
    "unnamed frame": lambda scores: pd.DataFrame([[1 - p, p] for p in scores]),
    "named frame": lambda scores: pd.DataFrame({"fake": scores, "real": [1 - p for p in scores]}),
    "class dicts": lambda scores: [{"FAKE": p, "REAL": 1 - p} for p in scores],
    "class columns": lambda scores: {"real": [1 - p for p in scores], "fake": scores},
    "real column": lambda scores: {"real": [1 - p for p in scores]},
    "pairs": lambda scores: [get_top_class(p) for p in scores],
    "reversed pairs": lambda scores: [get_top_class(p)[::-1] for p in scores],
    "boolean pairs": lambda scores: [get_top_class(p, (False, True)) for p in scores],
    "named tuples": lambda scores: [LabelledScore(*get_top_class(p)) for p in scores],
    "dataclasses": lambda scores: [Prediction(*get_top_class(p)) for p in scores],
    "parallel lists": lambda scores: tuple(split_top_classes(scores)),
    "parallel JSON lists": split_top_classes,
    "named lists": lambda scores: dict(zip(["labels", "scores"], split_top_classes(scores), strict=True)),
    "labels and matrix": lambda scores: (split_top_classes(scores)[0], [[p, 1 - p] for p in scores]),
    "classes and matrix": lambda scores: {
        "classes": ["fake", "real"],
        "probabilities": [[p, 1 - p] for p in scores],
    },
    "wrapped": lambda scores: {"model": "v2", "results": [{"p_fake": p} for p in scores]},
    "scores with ids": lambda scores: {"ids": list(range(len(scores))), "scores": scores},
    "pipeline": lambda scores: [dict(zip(["label", "score"], get_top_class(p), strict=True)) for p in scores],
    "pipeline top_k": lambda scores: [
        [{"label": "Real", "score": 1 - p}, {"label": "Fake", "score": p}] for p in scores
    ],
    "zero-shot": lambda scores: [
        {"sequence": "A text.", "labels": ["fake", "real"], "scores": [p, 1 - p]} for p in scores
    ],
    "fastText": lambda scores: (
        [[f"__label__{get_top_class(p)[0]}"] for p in scores],
        [np.array([get_top_class(p)[1]]) for p in scores],
    ),
    "fastText k=2": lambda scores: (
        [["__label__fake", "__label__real"] for _ in scores],
        [np.array([p, 1 - p]) for p in scores],
    ),
    "spaCy": lambda scores: [SimpleNamespace(cats={"FAKE": p, "REAL": 1 - p}) for p in scores],
}


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize("scores", [[0.8], [0.8, 0.3], [0.1, 0.2], [0.0, 1.0, 0.6, 0.25]])
def test_each_format_gives_p_fake(encoding, scores):
    parsed = parse_scores(ENCODERS[encoding](scores), len(scores))
    assert parsed.p_fake.tolist() == pytest.approx(scores)
    assert parsed.threshold == 0.5


@given(st.sampled_from(list(ENCODERS)), st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_any_probabilities_survive_any_format(encoding, scores):
    assert parse_scores(ENCODERS[encoding](scores), len(scores)).p_fake.tolist() == pytest.approx(scores)


@pytest.mark.parametrize(
    ("batch", "fake_labels", "classes", "expected"),
    [
        (["Fake", "real"], (), (), [1, 0]),
        (["False", "True"], (), (), [1, 0]),
        ([True, False], (), (), [1, 0]),
        ([True, False], ["False"], (), [0, 1]),
        (pd.Series([1, 0]), (), (), [1, 0]),
        ([1, 0.25], (), (), [1, 0.25]),
        ([1, 0], (), ["fake", "real"], [0, 1]),
        ([0.2, 0.7], ["0"], (), [0.8, 0.3]),
        ([[0.2], [0.7]], (), ["reliable"], [0.8, 0.3]),
        ([[0.9, 0.1], [0.3, 0.7]], ["0"], (), [0.9, 0.3]),
        ([[0.9, 0.1], [0.3, 0.7]], (), ["fake", "real"], [0.9, 0.3]),
        ([[0.9, 0.1], [0.3, 0.7]], (), [np.False_, np.True_], [0.1, 0.7]),
        ([[0.9, 0.1], [0.3, 0.7]], ["1"], [1, 2], [0.9, 0.3]),
        ([[0.9, 0.1], [0.3, 0.7]], ["1"], ["LABEL_0", "LABEL_1"], [0.1, 0.7]),
        ([(1, 0.9), (0, 0.8)], (), (), [0.9, 0.2]),
        (([1, 0], [0.9, 0.8]), (), (), [0.9, 0.2]),
        ([("spam", 0.9), ("ham", 0.8)], ["spam"], (), [0.9, 0.2]),
        ([("LABEL_0", 0.2), ("LABEL_0", 0.8)], ["LABEL_0"], (), [0.2, 0.8]),
        (["satire", "hoax", "news"], ["satire", "hoax"], (), [1, 1, 0]),
        (["LABEL_0", "LABEL_1"], ["LABEL_1", "LABEL_2"], (), [0, 1]),
        ({"is_fake": ["true", "false"]}, (), (), [1, 0]),
        ([[0.2, 0.3, 0.5]], ["0", "1"], (), [0.5]),
        ([[0.3, 0.25, 0.2, 0.1, 0.1, 0.05]], GRADES[:3], GRADES, [0.75]),
        ([{"hoax": 0.3, "fake": 0.4, "real": 0.3}], (), (), [0.7]),
        ([{"hoax": 0.8, "satire": 0.7, "real": 0.1}], ["hoax", "satire"], (), [0.8]),
        ([{"is_fake": "true", "confidence": 0.9}, {"is_fake": False, "confidence": 0.9}], (), (), [0.9, 0.1]),
    ],
)
def test_classes_are_matched_and_summed(batch, fake_labels, classes, expected):
    assert parse_scores(batch, len(expected), fake_labels, classes).p_fake.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "missing", [None, np.nan, "", pd.NA, [], (None, None), [np.nan, np.nan], {"label": None, "score": None}]
)
def test_a_missing_output_is_an_abstention(missing):
    p_fake = parse_scores([missing, ("fake", 0.9), ("real", 0.9)], 3).p_fake
    assert p_fake.tolist() == pytest.approx([np.nan, 0.9, 0.1], nan_ok=True)


@pytest.mark.parametrize(
    ("batch", "fake_labels", "classes", "message"),
    [
        ([2.5, -1.0, 0.1], (), (), "from 0 to 1"),
        ([[-2.5, 1.5], [0.3, 0.1], [1.2, -0.4]], (), (), "softmax"),
        ([0.5], (), (), "1 outputs for 3 texts"),
        (None, (), (), "one score"),
        ({"error": "overloaded"}, (), (), "error"),
        ({"p_real": [0.9, 0.1, 0.2]}, (), (), "p_real"),
        ([{"real": 0.9, "fake": 0.9}, {"fake": 0.8, "real": 0.8}, None], (), (), "same score"),
        ([object()] * 3, (), (), "Cannot read"),
        (["LABEL_1", "LABEL_0", "LABEL_0"], (), (), "--detector-fake"),
        ([85, 3, 40], (), (), "--detector-fake"),
        (["spam", "ham", "ham"], ["junk"], (), "spam, ham"),
        (["satire", "hoax", "real"], ["hoax", "satyre "], (), "satyre"),
        (["spam", "ham", "ham"], ["spam", "ham"], (), "every class"),
        ([dict.fromkeys(GRADES, 1 / 6)] * 3, (), (), "pants-fire, false"),
        ([dict.fromkeys(GRADES, 1 / 6)] * 3, ["false", "untrue"], (), "untrue"),
        ([("fake", 0.6), ("real", 0.6), ("satire", 0.6)], ["fake"], (), "top_k=None"),
        ([("fake", 0.4), ("real", 0.4), ("real", 0.45)], (), (), "top_k=None"),
        ([0.9, 0.1, 0.2], (), ["fake", "real"], "class is unknown"),
        ([[0.9, 0.1]] * 3, ["a"], ["a", "b", "c"], "names 3 classes"),
    ],
)
def test_outputs_that_do_not_determine_p_fake_are_refused(batch, fake_labels, classes, message):
    with pytest.raises(InputError, match=message) as raised:
        parse_scores(batch, 3, fake_labels, classes)
    assert str(raised.value).count("\n") <= 1


def test_a_sample_is_refused_only_for_faults_that_more_texts_cannot_resolve():
    parser = OutputParser(["false", "pants-fire"])
    parser.check_sample(decode_batch(["half-true", "true", "true"], 3))
    parser.check_sample(decode_batch(["false", "pants-fire", "false"], 3))
    with pytest.raises(InputError, match="from 0 to 1"):
        parser.check_sample(decode_batch([("true", 93)], 1))
    with pytest.raises(InputError, match="spam, ham"):
        parser.check_sample(decode_batch([{"spam": 0.9, "ham": 0.1}], 1))


def test_a_third_class_in_a_later_batch_is_noticed():
    outputs = decode_batch([("fake", 0.6), ("real", 0.7), ("real", 0.8)], 3)
    outputs += decode_batch([("satire", 0.6)], 1)
    with pytest.raises(InputError, match="does not determine"):
        OutputParser(["fake"]).parse(outputs)


@pytest.mark.parametrize("key", ["score", "p_fake"])
def test_labels_beside_p_fake_reveal_the_threshold(key):
    batch = [{"label": "fake", key: 0.3}, {"label": "real", key: 0.1}, {"label": "fake", key: 0.9}]
    parsed = parse_scores(batch, 3)
    assert parsed.p_fake.tolist() == [0.3, 0.1, 0.9]
    assert parsed.threshold == pytest.approx(0.2)
