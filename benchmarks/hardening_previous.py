"""Scores the poisoning tasks with release 0.4.2. `hardening.py --previous` runs this against that source.

Usage: python hardening_previous.py ENCODER TASK_FILE OUTPUT_FILE
"""

import json
import sys
from pathlib import Path

import numpy as np
from unshortcut.detectors.catalogue import encoder_named
from unshortcut.mitigations.linear_fit import SUMMARIES

from unshortcut.api.options import session_for, settings_from
from unshortcut.core.split import Part
from unshortcut.mitigations.hardening import Hardening

encoder_name, task_path, output_path = sys.argv[1:]
task = json.loads(Path(task_path).read_text())
labels, groups, folds = (np.array(task[key]) for key in ("labels", "groups", "folds"))


class PrecomputedHardening(Hardening):
    """Takes the task's rewrites in place of the LLM's summaries."""

    def views(self, parts, kind):
        rewrites = task["rewrites"] if kind == SUMMARIES else {}
        return [
            {text: {"lead": text, "summary": rewrites[text]} for text in part.texts if text in rewrites}
            for part in parts
        ]


with session_for(*settings_from({"progress": False})[1:]) as session:
    hardening = PrecomputedHardening(encoder_named(encoder_name, session.preset), None, None, english=True)
    features = [hardening.features(texts, session.runner) for texts in task["tests"]]
    p_fake = np.zeros((len(features), len(labels)))  # (test, row)
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds != fold)
        part = Part(rows, groups[rows], [task["texts"][row] for row in rows], labels[rows])
        predict = hardening.fit(hardening.trainings([part], session.runner)[0], None, int(fold))
        for index, test_features in enumerate(features):
            p_fake[index, folds == fold] = predict(
                [test_features[row] for row in np.flatnonzero(folds == fold)]
            )
Path(output_path).write_text(json.dumps(p_fake.tolist()))
