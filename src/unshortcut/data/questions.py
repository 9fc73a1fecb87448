"""Reads questions with their reference answers, from any table."""

import ast
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.data import columns
from unshortcut.data.cells import convert_to_text
from unshortcut.data.names import format_list
from unshortcut.data.sources import Data, open_sources

_DEFAULT_COLUMNS = {"question": ("question", "query"), "answer": ("answer", "answers", "answers_text")}


@dataclass(frozen=True)
class Question:
    """A question and every answer that counts as correct."""

    text: str
    answers: list[str]
    #: The cells of the question's row, unchanged.
    fields: dict[str, Any]


def read_questions(
    data: Data, config: DatasetConfig, question_column: str | None, answer_column: str | None
) -> list[Question]:
    """Return the questions in `data`, read as `config` says.

    `question_column` and `answer_column` default to the usual names.
    """
    questions = []
    for source in open_sources(data, config, []):
        frame = columns.flatten_columns(source.frame)
        question_name = _find_column(frame, question_column, "question", source.name)
        answer_name = _find_column(frame, answer_column, "answer", source.name)
        for row in frame[columns.get_column_names(frame)].to_dict("records"):
            questions.append(
                Question(_to_single_line(row[question_name]), _parse_answers(row[answer_name]), row)
            )
    return questions


def _find_column(frame: pd.DataFrame, requested: str | None, role: str, source_name: str) -> str:
    if requested:
        return columns.resolve_column(frame, requested, f"--{role}", source_name)
    for default in _DEFAULT_COLUMNS[role]:
        if name := columns.match_column(frame, default):
            return name
    names = format_list(columns.get_column_names(frame))
    raise InputError(f"{source_name} has no column {role}: it has {names}. Name one with --{role}.")


def _to_single_line(cell: Any) -> str:
    return " ".join(convert_to_text(cell).split())


def _parse_answers(cell: Any) -> list[str]:
    """The cell is one answer, a list or an array, or a list literal in a CSV file."""
    if isinstance(cell, str) and cell.startswith(("['", '["')):
        with suppress(ValueError, SyntaxError):
            cell = ast.literal_eval(cell)
    answers = map(_to_single_line, cell if pd.api.types.is_list_like(cell) else [cell])
    return [answer for answer in answers if answer]
