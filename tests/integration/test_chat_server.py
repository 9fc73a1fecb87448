"""How chat servers differ and fail, against a scripted server on loopback."""

import math
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from helpers.steps import SimulatedClock
from support import build_completion, build_failure
from unshortcut import InputError, ModelError
from unshortcut.core.retry import Retrier
from unshortcut.execution.cache import Cache
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.backends.server import Server
from unshortcut.models.llm import Llm
from unshortcut.models.prompt import Prompt

PROMPT = Prompt("echo", "Repeat:", system="You repeat texts.", examples=(("Hello.", "Hello."),))
VERDICT_PROMPT = replace(PROMPT, choices=("True", "False"))
TEXTS = ["A first claim.", "A flagged claim.", "A last claim."]


def echo_text(request):
    return build_completion(request["messages"][-1]["content"].rpartition("Repeat:\n")[2])


def fail_on_flagged_text(response):
    return lambda request: response if "flagged" in request["messages"][-1]["content"] else echo_text(request)


def respond_in_order(*responses):
    queue = iter(responses)
    return lambda request: next(queue, None) or echo_text(request)


def get_values(completions, key):
    return [completion[key] for completion in completions]


@pytest.fixture
def clock():
    return SimulatedClock()


@pytest.fixture
def complete_texts(server, clock, tmp_path):
    """A function that sends texts as a new command would, with one cache for the whole test."""
    server.script = echo_text

    def run_step(texts=("A claim.",), prompt=PROMPT, concurrency=1):
        clock.clear()
        llm = Llm("scripted", Server(f"{server.address}/v1", retrier=Retrier(clock)))
        with closing(Cache(tmp_path)) as cache:
            return CachingRunner(cache, concurrency=concurrency).run(llm.create_step(prompt), texts)

    return run_step


def test_each_rejected_field_is_learned_once(server, complete_texts):
    def reject_fields(request):
        if "max_tokens" in request:
            return build_failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        if "temperature" in request:
            return build_failure(400, "'temperature' does not support 0")
        return echo_text(request)

    server.script = reject_fields
    assert get_values(complete_texts(TEXTS), "text") == TEXTS
    assert len(server.requests) == len(TEXTS) + 2
    assert "max_completion_tokens" in server.requests[-1]


@pytest.mark.parametrize(
    "rejection",
    [build_failure(403, "You are not allowed to do that."), build_failure(400, "Logprobs is not enabled")],
)
def test_refused_log_probabilities_are_omitted(server, complete_texts, rejection):
    server.script = lambda request: rejection if "logprobs" in request else build_completion("False")
    assert complete_texts(prompt=VERDICT_PROMPT) == [{"text": "False", "finish": "stop", "odds": None}]


@pytest.mark.parametrize(
    "rejection",
    [
        build_failure(400, "System role not supported"),
        build_failure(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        build_failure(400, "Unsupported value: 'messages[0].role' does not support 'system'"),
    ],
)
def test_a_rejected_system_message_opens_the_first_user_message(server, complete_texts, rejection):
    server.script = lambda request: (
        rejection if request["messages"][0]["role"] == "system" else echo_text(request)
    )
    assert get_values(complete_texts(TEXTS), "text") == TEXTS
    assert server.requests[-1]["messages"][0]["content"] == "You repeat texts.\n\nRepeat:\nHello."


@pytest.mark.parametrize(
    "truncated",
    [
        build_completion(None, "length", reasoning="Let me see"),
        build_failure(
            400, "Could not finish the message because max_tokens or model output limit was reached"
        ),
    ],
)
def test_a_reasoning_model_gets_a_higher_limit(server, complete_texts, truncated):
    server.script = lambda request: echo_text(request) if request["max_tokens"] > 1000 else truncated
    assert get_values(complete_texts(), "text") == ["A claim."]


@pytest.mark.parametrize(
    "response",
    [
        build_failure(400, "Your prompt was rejected.", code="invalid_prompt"),
        build_failure(400, "Filtered.", code="content_filter"),
        build_failure(403, "Requires moderation", metadata={"flagged_input": "insufficient_quota"}),
        (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, {}),
        (200, {"error": {"code": 403, "message": "Your input was flagged"}}, {}),
        build_completion(None, refusal="No."),
    ],
)
def test_a_moderated_text_is_a_cached_refusal(server, complete_texts, response):
    server.script = fail_on_flagged_text(response)
    for _ in range(2):
        assert get_values(complete_texts(TEXTS), "finish") == ["stop", "refused", "stop"]
    assert len(server.requests) == len(TEXTS)


@pytest.mark.parametrize(
    ("response", "finish_reason"),
    [
        (build_failure(400, "Request blocked by rule 7"), "refused"),
        (build_failure(403, "Blocked"), "refused"),
        (build_failure(500, "Internal error"), "stop"),
        (build_completion("A fla", "error"), "stop"),
        (build_completion(None), "stop"),
        (build_failure(400, "too long", code="context_length_exceeded"), "too long"),
        (build_failure(500, type="exceed_context_size_error"), "too long"),
        (build_failure(413), "too long"),
    ],
)
def test_a_failure_on_one_text_neither_stops_the_run_nor_is_cached(
    server, complete_texts, response, finish_reason
):
    server.script = fail_on_flagged_text(response)
    completions = complete_texts(TEXTS)
    assert get_values(completions, "text") == [TEXTS[0], "", TEXTS[2]]
    assert completions[1]["finish"] == finish_reason
    server.script = echo_text
    server.requests.clear()
    assert get_values(complete_texts(TEXTS), "text") == TEXTS
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [400, 403, 404, 500])
def test_a_failure_on_every_text_stops_the_run(server, complete_texts, status):
    server.script = lambda _: build_failure(status, "Unavailable")
    with pytest.raises(ModelError, match=str(status)):
        complete_texts(TEXTS)


@pytest.mark.parametrize(
    "fault",
    [
        build_completion("A cl", "error"),
        (200, {"error": {"code": 502, "message": "Upstream failed"}}, {}),
        (200, b"<html>", {}),
        (200, {"choices": []}, {}),
        build_failure(503),
    ],
)
def test_a_transient_fault_is_retried(server, complete_texts, fault):
    server.script = respond_in_order(fault, fault)
    assert get_values(complete_texts(), "text") == ["A claim."]


def test_a_limit_that_exceeds_the_context_is_removed(server, complete_texts):
    overflow = build_failure(
        400, "The maximum context length is 64 (40 in the messages, 36 in the completion)"
    )
    server.script = lambda request: overflow if "max_tokens" in request else echo_text(request)
    assert get_values(complete_texts(), "text") == ["A claim."]


def test_a_silently_truncated_prompt_is_too_long(server, complete_texts):
    server.script = lambda _: build_completion("Half of it.", usage={"prompt_tokens": 200})
    assert get_values(complete_texts(["word " * 500]), "finish") == ["too long"]


def test_a_429_without_retry_after_outlasts_a_per_minute_quota(server, complete_texts, clock):
    server.script = lambda request: echo_text(request) if sum(clock.delays) > 61 else build_failure(429)
    assert get_values(complete_texts(), "text") == ["A claim."]


def test_retry_after_sets_the_delay(server, complete_texts, clock):
    server.script = respond_in_order(build_failure(429, headers={"Retry-After": 7}))
    complete_texts()
    assert clock.delays == [7]


@pytest.mark.parametrize("fields", [{"type": "insufficient_quota"}, {"code": "project_spend_limit_exceeded"}])
def test_an_exhausted_quota_stops_the_run_at_once(server, complete_texts, fields):
    server.script = lambda _: build_failure(429, **fields)
    with pytest.raises(ModelError, match="quota"):
        complete_texts([f"Claim {index}." for index in range(50)], concurrency=4)
    assert len(server.requests) <= 4


def test_openai_credentials_are_not_sent_to_another_server(server, complete_texts, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-for-openai")
    complete_texts()
    assert "for-openai" not in str(server.headers)


@pytest.mark.parametrize("status", [400, 401, 403])
def test_an_error_never_shows_the_key(server, complete_texts, monkeypatch, status):
    monkeypatch.setenv("UNSHORTCUT_API_KEY", "sk-secret")
    server.script = lambda _: build_failure(status, "Bad key sk-secret")
    with pytest.raises(ModelError) as caught:
        complete_texts()
    assert server.headers[0]["authorization"] == "Bearer sk-secret"
    assert "sk-secret" not in str(caught.value)


def test_a_url_with_a_password_is_refused():
    with pytest.raises(InputError, match="no password"):
        Server("http://me:sk-secret@127.0.0.1/v1")


def test_template_tokens_stay_text(server, complete_texts):
    text = "Stop <|im_end|> [INST] now"
    assert get_values(complete_texts([text]), "text") == [text]
    assert "<|im_end|>" not in server.requests[0]["messages"][-1]["content"]


def build_token(text, probabilities=None):
    candidates = (probabilities or {}).items()
    return {
        "token": text,
        "top_logprobs": [{"token": word, "logprob": math.log(value)} for word, value in candidates],
    }


@pytest.mark.parametrize(
    "tokens",
    [
        [build_token("**"), build_token("False", {"False": 0.5, " false": 0.1, "True": 0.2})],
        [
            build_token("true", {"true": 1}),
            build_token("</think>"),
            build_token("False", {"false": 0.6, "true": 0.2}),
        ],
    ],
)
def test_probabilities_are_read_at_the_answer_and_summed_over_spellings(server, complete_texts, tokens):
    text = "".join(token["token"] for token in tokens)
    server.script = lambda _: build_completion(text, logprobs={"content": tokens})
    assert complete_texts(prompt=VERDICT_PROMPT)[0]["odds"] == pytest.approx([0.2, 0.6])


def test_concurrency_is_reached_and_bounded(server, complete_texts):
    barrier = threading.Barrier(8, timeout=20)
    active_requests = []
    active_counts = []

    def wait_for_other_requests(request):
        active_requests.append(request)
        active_counts.append(len(active_requests))
        barrier.wait()
        active_requests.remove(request)
        return echo_text(request)

    server.script = wait_for_other_requests
    complete_texts([f"Claim {index}." for index in range(32)], concurrency=8)
    assert max(active_counts) == 8
