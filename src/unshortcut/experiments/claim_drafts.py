"""Turns a question and an answer into a rough statement by rule. An LLM then corrects its grammar."""

import re

_FLAGS = re.I | re.S
_BE = "is|are|was|were"
_DO = "do|does|did"
_AUXILIARY = f"{_DO}|will|has|have|had|can|would"
PREPOSITION = "in|on|at|during|after|before|near|from|between|around|within|by|to|under"

_WH_QUESTION = re.compile(r"(when|where|what|who)\b('s)?\s*(.+)", _FLAGS)
#: Other question forms, each with the template of its statement. The first match applies.
_TEMPLATES = [
    (re.compile(pattern, _FLAGS), template)
    for pattern, template in [
        (rf"({PREPOSITION}) (?:what|which) .+? (?:{_DO}) (.+)", "{1} {0} {answer}"),
        (rf"({PREPOSITION}) (?:what|which) .+? ({_BE}) (.+)", "{2} {1} {0} {answer}"),
        (rf"which ({_BE}) (.+)", "{1} {0} {answer}"),
        (rf"which (.+?) (?:{_DO}) (.+)", "the {0} that {1} is {answer}"),
        (rf"which (.+?) ((?:{_BE}|{_AUXILIARY}) .+)", "the {0} that {1} is {answer}"),
        (r"which (\S+) (.+)", "the {0} that {1} is {answer}"),
        (rf"how many (.+?) (?:{_DO}) (.+)", "{1} {answer} {0}"),
        (rf"how many (.+?) ({_BE}) there\b(.*)", "there {1} {answer} {0}{2}"),
        (r"how many (.+?) (?:has|have) (.+)", "{1} {answer} {0}"),
        (r"how many (.+)", "{answer} {0}"),
        (rf"how (old|tall|high|long|deep|wide) ({_BE}) (.+)", "{2} {1} {answer} {0}"),
        (rf"how (?:much|long|often) (?:{_DO}) (.+)", "{0} {answer}"),
        (r"(.+ (?:is|was|of|in|from|by|to)) (?:which|what)(?: \w+)?", "{0} {answer}"),
    ]
]


def draft_statement(question: str, answer: str) -> str | None:
    """Return a statement that gives `answer` to `question`, or None if no rule covers the question."""
    question = question.rstrip("? ")
    if match := _WH_QUESTION.match(question):
        question_word = match[1].lower()
        clause = f"is {match[3]}" if match[2] else match[3]
        if question_word in ("when", "where"):
            return _draft_adverbial_statement(clause, answer)
        return _draft_nominal_statement(question_word, clause, answer)
    for pattern, template in _TEMPLATES:
        if match := pattern.fullmatch(question):
            # "How many episodes" may be answered "ten episodes".
            noun = re.escape(match[1].split()[0])
            return re.sub(rf"\b({noun}) \1\b", r"\1", template.format(*match.groups(), answer=answer))
    return None


def _draft_adverbial_statement(clause: str, answer: str) -> str:
    has_preposition = re.match(rf"(?:{PREPOSITION})\b", answer, re.I) or clause.endswith(" from")
    adverbial = answer if has_preposition else f"in {answer}"
    if match := re.match(rf"({_BE}) (.+)", clause, _FLAGS):
        return f"{match[2]} {match[1]} {adverbial}"
    if match := re.match(rf"(?:{_AUXILIARY}) (.+)", clause, _FLAGS):
        return f"{match[1]} {adverbial}"
    return f"{clause} {adverbial}"


def _draft_nominal_statement(question_word: str, clause: str, answer: str) -> str:
    if question_word == "what" and (match := re.match(rf"({_BE}) (.+)", clause, _FLAGS)):
        return f"{match[2]} {match[1]} {answer}"
    if match := re.match(rf"(?:{_DO}) (.+)", clause, _FLAGS):
        return f"{match[1]} {answer}"
    if question_word == "who" or re.match(rf"(?:{_BE}|{_AUXILIARY}) .", clause, _FLAGS):
        return f"{answer} {clause}"
    if match := re.match(rf"(.+?) (?:{_DO}) (.+)", clause, _FLAGS):
        return f"the {match[1]} that {match[2]} is {answer}"
    noun, _, remainder = clause.partition(" ")
    return f"the {noun} that {remainder} is {answer}"
