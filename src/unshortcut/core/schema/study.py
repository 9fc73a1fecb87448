"""The summary of `study`."""

from typing import Any

from pydantic import model_validator

from unshortcut.core.schema.audit import AuditSummary
from unshortcut.core.schema.base import Record, Summary
from unshortcut.core.types import Json

#: The lists that are stored once at the top level, where each record names its dataset.
MERGED_KEYS = ("cues", "scores", "rewrites")


class CrossDatasetScore(Record):
    """The accuracy of a detector that was `trained` on one dataset and `tested` on another."""

    detector: str
    trained: str
    tested: str
    accuracy: float | None
    low: float | None = None
    high: float | None = None
    n_fake: int
    n_real: int


class StudySummary(Summary):
    """The content of the `summary.json` that `study` writes. `datasets` holds each one's whole audit."""

    datasets: dict[str, AuditSummary]
    cross_dataset: list[CrossDatasetScore]

    @model_validator(mode="before")
    @classmethod
    def _restore_merged_lists(cls, record: Any) -> Any:
        try:
            datasets = {
                name: {key: [item for item in record[key] if item["dataset"] == name] for key in MERGED_KEYS}
                | audit
                for name, audit in record["datasets"].items()
            }
        except (KeyError, TypeError, AttributeError):  # typed audits, or damage that validation will locate
            return record
        return record | {"datasets": datasets}

    def to_json(self) -> Json:
        """Return the stored form, with the lists MERGED_KEYS moved from the datasets to the top level."""
        record = super().to_json()
        for key in MERGED_KEYS:
            record[key] = [
                item | {"dataset": name}
                for name, audit in record["datasets"].items()
                for item in audit.pop(key, [])
            ]
        return record
