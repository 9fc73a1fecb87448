"""Labelled samples for the tests of cues and perturbations."""

import unshortcut
from unshortcut.evaluation.folds import Sample
from unshortcut.evaluation.near_duplicates import find_near_duplicates


def build_sample(frame, seed=0):
    dataset = unshortcut.inspect(frame)
    return Sample.from_dataset(dataset, find_near_duplicates(dataset.texts), seed)


def mark_class(frame, label, template):
    """Return `frame` with the texts of class `label` formatted through `template`."""
    return frame.assign(text=frame.text.mask(frame.label == label, frame.text.map(template.format)))
