import pandas as pd
import pytest

import unshortcut
from support import build_completion
from unshortcut.experiments.claim_answers import matches_reference, split_at_answer
from unshortcut.experiments.claim_drafts import draft_statement


def build_claims(server, questions, choose_wrong_answer, correct_grammar):
    def answer_request(request):
        instruction, _, text = request["messages"][-1]["content"].partition("\n")
        if "wrong" in instruction:
            return build_completion(choose_wrong_answer(text))
        return build_completion(correct_grammar(text.splitlines()[1]))

    server.script = answer_request
    frame = pd.DataFrame({"question": questions.keys(), "answer": questions.values()})
    return unshortcut.claims(frame, **server.options)


def test_claims_come_in_checked_pairs(server):
    wrong_answers = {"hamlet": "Marlowe", "moon": "1972", "eiffel": "Lyon"}
    table = build_claims(
        server,
        {
            "who wrote hamlet": ["Shakespeare"],
            "when was the last moon landing": ["December 1972"],
            "where is the eiffel tower": ["Paris"],
            "why is the sky blue": ["Scattering"],
        },
        lambda request: next(answer for word, answer in wrong_answers.items() if word in request),
        lambda draft: "It is somewhere." if "eiffel" in draft else f"{draft}.",
    )
    assert table.text.tolist() == ["Shakespeare wrote hamlet.", "Marlowe wrote hamlet."]
    assert table.label.tolist() == ["real", "fake"]
    assert table.group.nunique() == 1
    assert list(table.attrs["dropped"].values()) == [1, 1, 1]


@pytest.mark.parametrize("failing_answer", ["Austen", "Eliot"])
def test_a_rejected_reply_is_requested_once_more(server, failing_answer):
    table = build_claims(
        server,
        {"who wrote emma": ["Austen"]},
        lambda request: "Eliot" if "do not say" in request else "Jane Austen",
        lambda draft: "Somebody wrote it." if failing_answer in draft else draft.replace(" ", "\n"),
    )
    assert table.text.tolist() == ["Austen wrote emma", "Eliot wrote emma"]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("when did the war end?", "1945", "the war end in 1945"),
        ("what is the capital of greece", "Athens", "the capital of greece is Athens"),
        ("which river flows through cairo", "the Nile", "the river that flows through cairo is the Nile"),
        ("in what year did the war end", "1945", "the war end in 1945"),
        ("how many legs does a spider have", "eight legs", "a spider have eight legs"),
        ("how many planets are there", "eight", "there are eight planets"),
        ("how many times has brazil won", "five", "brazil won five times"),
        ("sumo is the sport of which country", "Japan", "sumo is the sport of Japan"),
        ("why is the sky blue", "scattering", None),
    ],
)
def test_a_rule_drafts_the_statement(question, answer, expected):
    assert draft_statement(question, answer) == expected


@pytest.mark.parametrize(
    ("answer", "reference", "expected"),
    [
        ("1972", "December 1972", True),
        ("seven", "7", True),
        ("Bogota", "Bogotá", True),
        ("Tchaikovski", "Tchaikovsky", True),
        ("Tom Edison", "Thomas Alva Edison", True),
        ("UK", "the United Kingdom", True),
        ("1916", "1914 to 1918", True),
        ("1973", "December 1972", False),
        ("12 March 1990", "13 March 1990", False),
        ("Anne Bronte", "Emily Bronte", False),
    ],
)
def test_an_answer_that_may_be_correct_is_detected(answer, reference, expected):
    assert matches_reference(answer, [reference]) == expected


def test_an_answer_is_found_once_in_any_word_order():
    assert split_at_answer("It opened on July 4th, 1976.", "4 July 1976") == ("It opened on ", ".")
    assert split_at_answer("Paris is in Paris.", "Paris") is None
