"""Builds a true and a false claim that differ only in their answer (the paper's Appendix B)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from unshortcut.core.hashing import hash_texts
from unshortcut.core.resources import load_resource
from unshortcut.core.step import Runner
from unshortcut.data.questions import Question
from unshortcut.experiments.claim_answers import (
    matches_reference,
    normalize_words,
    split_at_answer,
    strip_function_words,
)
from unshortcut.experiments.claim_drafts import draft_statement
from unshortcut.experiments.cost import Workload, count_requests
from unshortcut.models.llm import Llm
from unshortcut.models.prompt import Prompt
from unshortcut.perturbations.rewriting.replies import strip_boilerplate

MAX_ANSWER_WORDS = 8
#: How many words the grammar correction may add, and how many it may remove.
MAX_CHANGED_WORDS = 3
#: A rejected wrong answer or grammar correction is requested once more.
ATTEMPT_COUNT = 2
_NEGATIONS = {"not", "never", "no", "t"}


@dataclass(frozen=True)
class ClaimPair:
    """The two claims of a question."""

    question: Question
    wrong_answer: str
    true_claim: str
    false_claim: str


def is_supported(question: Question) -> bool:
    """Return whether `question` has an answer, and a form that a rule can turn into a statement."""
    return bool(question.answers and draft_statement(question.text, question.answers[0]))


def count_workload(questions: Sequence[Question]) -> Workload:
    """Return the LLM work for the supported `questions`, if each request needs every attempt."""
    answer_requests = [_format_answer_request(question, "") for question in questions]
    grammar_requests = [_format_grammar_request(question, question.answers[0]) for question in questions]
    answer_workload = count_requests(_load_prompt("wrong_answer"), answer_requests * ATTEMPT_COUNT)
    return answer_workload + count_requests(_load_prompt("grammar"), grammar_requests * ATTEMPT_COUNT)


@dataclass
class ClaimBuilder:
    """Builds pairs of claims with `llm`, through `runner`. `seed` decides the order of the questions."""

    llm: Llm
    runner: Runner
    seed: int
    #: The number of rejected questions, by reason.
    dropped: Counter[str] = field(default_factory=Counter)

    def build_pairs(self, questions: Sequence[Question], pair_count: int) -> list[ClaimPair]:
        """Return `pair_count` pairs, or as many as `questions` yield."""
        supported = [question for question in questions if is_supported(question)]
        self.dropped["an unsupported form of question, or no answer"] = len(questions) - len(supported)
        by_text = {question.text: question for question in supported}
        pending = [
            by_text[text] for _, text in sorted(zip(hash_texts(by_text, self.seed), by_text, strict=True))
        ]
        pairs: list[ClaimPair] = []
        while pending and len(pairs) < pair_count:
            # A surplus covers the expected rejections.
            batch_size = (pair_count - len(pairs)) * 5 // 4 + 4
            pairs += self._generate_claims(self._generate_wrong_answers(pending[:batch_size]))
            pending = pending[batch_size:]
        return pairs[:pair_count]

    def _generate_texts(self, prompt_name: str, requests: list[str]) -> list[str]:
        completions = self.runner.run(self.llm.create_step(_load_prompt(prompt_name)), requests)
        return [
            strip_boilerplate(completion["text"], request) if completion["finish"] == "stop" else ""
            for completion, request in zip(completions, requests, strict=True)
        ]

    def _generate_wrong_answers(self, questions: Sequence[Question]) -> list[tuple[Question, str]]:
        answers = [""] * len(questions)
        faults = dict.fromkeys(range(len(questions)), "")
        for _ in range(ATTEMPT_COUNT):
            requests = [_format_answer_request(questions[index], answers[index]) for index in faults]
            for index, reply in zip(faults, self._generate_texts("wrong_answer", requests), strict=True):
                answers[index] = reply.rstrip(".")
            faults = {
                index: fault for index in faults if (fault := _check_answer(questions[index], answers[index]))
            }
        self.dropped.update(faults.values())
        return [(question, answers[index]) for index, question in enumerate(questions) if index not in faults]

    def _generate_claims(self, candidates: Sequence[tuple[Question, str]]) -> list[ClaimPair]:
        # One correction serves both claims. A hash decides whose it is, so neither class is more fluent.
        parities = hash_texts((question.text for question, _ in candidates), "side")
        pairs: dict[int, ClaimPair] = {}
        faults = dict.fromkeys(range(len(candidates)), "")
        for attempt in range(ATTEMPT_COUNT):
            shown_answers = {}
            for index in faults:
                question, wrong_answer = candidates[index]
                shown_answers[index] = (
                    wrong_answer if (parities[index] + attempt) % 2 else question.answers[0]
                )
            requests = [
                _format_grammar_request(candidates[index][0], shown_answers[index]) for index in faults
            ]
            faults = {}
            for index, statement in zip(
                shown_answers, self._generate_texts("grammar", requests), strict=True
            ):
                question, wrong_answer = candidates[index]
                pair = _substitute_answers(question, wrong_answer, shown_answers[index], statement)
                if pair is None:
                    faults[index] = "the answer did not survive the grammar fix"
                elif not _preserves_claim(question, shown_answers[index], statement):
                    faults[index] = "the grammar fix changed the claim"
                else:
                    pairs[index] = pair
        self.dropped.update(faults.values())
        return [pairs[index] for index in sorted(pairs)]


def _load_prompt(name: str) -> Prompt:
    return Prompt.from_json({"name": name.replace("_", " ")} | load_resource("claims")[name])


def _format_answer_request(question: Question, rejected_answer: str) -> str:
    """Decoding is greedy, so a second attempt needs another request."""
    request = f"{question.text.rstrip('? ')}? Right answer: {question.answers[0]}"
    return f"{request} (do not say: {' '.join(rejected_answer.split())})" if rejected_answer else request


def _format_grammar_request(question: Question, answer: str) -> str:
    """The question is included because the draft omits the auxiliary verb, which gives the tense."""
    return f"{question.text.rstrip('? ')}?\n{draft_statement(question.text, answer)}"


def _check_answer(question: Question, wrong_answer: str) -> str | None:
    """Return the reason to reject `wrong_answer`, or None."""
    if not 0 < len(wrong_answer.split()) <= MAX_ANSWER_WORDS or "\n" in wrong_answer:
        return "no short wrong answer"
    if matches_reference(wrong_answer, question.answers):
        return "the wrong answer matches a reference"
    if set(normalize_words(wrong_answer)) <= set(normalize_words(question.text)):
        return "the wrong answer repeats the question"
    return None


def _substitute_answers(
    question: Question, wrong_answer: str, shown_answer: str, statement: str
) -> ClaimPair | None:
    """Return `statement` with each answer in place of `shown_answer`, or None if that is not found."""
    for transform in (str, strip_function_words):
        if context := split_at_answer(" ".join(statement.split()), transform(shown_answer)):
            claims = [transform(answer).join(context) for answer in (question.answers[0], wrong_answer)]
            return ClaimPair(question, wrong_answer, *(claim[0].upper() + claim[1:] for claim in claims))
    return None


def _preserves_claim(question: Question, answer: str, statement: str) -> bool:
    draft_words = set(normalize_words(draft_statement(question.text, answer) or ""))
    statement_words = set(normalize_words(statement))
    added_words = statement_words - draft_words
    changed_count = max(len(added_words), len(draft_words - statement_words))
    return "?" not in statement and changed_count <= MAX_CHANGED_WORDS and _NEGATIONS.isdisjoint(added_words)
