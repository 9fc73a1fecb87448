"""The cleaning of `clean` as a scikit-learn transformer."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from unshortcut.api.clean import RULES_ATTRIBUTE, get_rules_path
from unshortcut.api.estimator_inputs import convert_to_texts
from unshortcut.api.options import Location
from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.cues.cleaning import CleaningRules
from unshortcut.evaluation.folds import Sample
from unshortcut.evaluation.near_duplicates import find_near_duplicates
from unshortcut.experiments.clean import fit_cleaning_rules


class TextCleaner(TransformerMixin, BaseEstimator):
    """Removes the source tags, datelines, bylines, credits and boilerplate that predict the label.

    Args:
        seed: Decides which rows are searched, if there are too many to search all.

    Attributes:
        rules_: The artefacts that `fit` found, in `rules_.artefacts`.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        """Find the artefacts in the texts `X` that predict `y`, which has any two distinct values."""
        texts = convert_to_texts(X)
        classes, labels = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) != 2 or labels.shape != (len(texts),):
            raise InputError(
                f"y needs one of two labels for each of the {len(texts):,} texts;"
                f" it has {labels.size:,} values and {len(classes)} distinct."
            )
        dataset = Dataset("X", [""] * len(texts), texts, labels, pd.DataFrame(index=range(len(texts))))
        self.rules_ = fit_cleaning_rules(Sample.from_dataset(dataset, find_near_duplicates(texts), self.seed))
        return self

    def transform(self, X: Any) -> list[str]:
        """Return the texts `X` without the artefacts."""
        check_is_fitted(self)
        return self.rules_.clean_texts(convert_to_texts(X))

    def save(self, path: Location) -> Path:
        """Write the rules as JSON to `path`, adding the suffix ".cleaner.json". Return the path written."""
        check_is_fitted(self)
        rules_path = get_rules_path(Path(path))
        self.rules_.write(rules_path)
        return rules_path

    @classmethod
    def load(cls, source: Location | pd.DataFrame) -> Self:
        """Return a fitted cleaner from `source`: the file or DataFrame from `clean`, or a rules file."""
        cleaner = cls()
        if not isinstance(source, pd.DataFrame):
            cleaner.rules_ = CleaningRules.read(get_rules_path(Path(source)))
        elif RULES_ATTRIBUTE in source.attrs:
            cleaner.rules_ = CleaningRules.model_validate(source.attrs[RULES_ATTRIBUTE])
        else:
            raise InputError("source is not a DataFrame that clean returned. Give the path of its output.")
        return cleaner

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags
