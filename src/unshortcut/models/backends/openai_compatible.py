"""A model on an OpenAI-compatible chat server."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from unshortcut.core.errors import InputError
from unshortcut.core.retry import RateLimitError, TransientError, UnreachableError, raise_if_transient
from unshortcut.core.step import Step
from unshortcut.core.types import Json
from unshortcut.models.backends.base import BACKENDS, GenerationBackend
from unshortcut.models.backends.completions import is_truncated_during_reasoning, parse_completion
from unshortcut.models.backends.error_responses import ErrorKind, ErrorResponse
from unshortcut.models.backends.server import Server
from unshortcut.models.prompt import Completion, FinishReason, Prompt, create_empty_completion

logger = logging.getLogger(__name__)

REASONING_TOKENS = 4096
# The server's tokenizer is unknown, and this overestimates the token count.
BYTES_PER_TOKEN = 3
#: Sent after an unexplained failure, to distinguish a fault of one text from a fault of the server.
PROBE_TEXT = "The library opens at nine."
_TEMPLATE_TOKEN = re.compile(r"(<(?=[|｜]|/?s>|/?think>|(?:start|end)_of_turn>)|\[(?=/?INST\]))")
_WORD_JOINER = "\u2060"
_KEY_HINT = "Set UNSHORTCUT_API_KEY to this server's key."
_URL_HINT = "Check --llm, and that --llm-url ends in /v1."
_RETRY_HINT = "Check the server and --llm-url, then run the same command again."


class _RequestError(Exception):
    """A failure that either the text or the server may have caused."""

    def __init__(self, reason: str, hint: str, finish_reason: FinishReason) -> None:
        super().__init__(reason)
        self.hint = hint
        self.finish_reason = finish_reason


@dataclass(frozen=True)
class ServerChatStep(Step[str, Completion]):
    """Applies `prompt` to each text with `model` on `server`, adapting the request to the server."""

    server: Server
    model: str
    prompt: Prompt

    remote = True

    @property
    def title(self) -> str:
        return f"Writing {self.prompt.name} with {self.model}"

    @property
    def batch_size(self) -> int:
        return 1

    def get_cache_config(self) -> Json:
        return {
            "server": self.server.url,
            "model": self.model,
            "prompt": self.prompt.to_json(),
            "decoding": "greedy",
        }

    def is_cacheable(self, value: Completion) -> bool:
        """A refusal is a result. An empty reply or an overflow depends on the server's state or settings."""
        if value.get("is_transient"):
            return False
        return value["finish"] == "refused" or bool(value["text"].strip())

    def cancel_requests(self) -> None:
        """Interrupt the backoff of every pending request."""
        self.server.retrier.cancelled.set()

    def __call__(self, batch: Sequence[str]) -> list[Completion]:
        return [self._complete_text(text) for text in batch]

    def _complete_text(self, text: str) -> Completion:
        try:
            return self._send_with_retries(text)
        except _RequestError as error:
            if not self._probe_server():
                self.server.abort_requests(str(error), error.hint)
            logger.debug("%s failed on one text, and answers others", self.server.url)
            return create_empty_completion(error.finish_reason) | {"is_transient": True}

    def _probe_server(self) -> bool:
        if self.server.retrier.cancelled.is_set():
            return False
        try:
            return self._send_until_accepted(PROBE_TEXT)["finish"] != "refused"
        except (_RequestError, TransientError):
            return False

    def _send_with_retries(self, text: str) -> Completion:
        try:
            return self.server.retrier.call(lambda: self._send_until_accepted(text))
        except TransientError as error:
            if isinstance(error, UnreachableError | RateLimitError) or error.retry_after:
                self.server.abort_requests(str(error), _RETRY_HINT)
            raise _RequestError(str(error), _RETRY_HINT, "stop") from None

    def _send_until_accepted(self, text: str) -> Completion:
        """Every iteration removes a field or raises the limit once, so the loop terminates."""
        has_limit = True
        while True:
            expects_reasoning = self.server.has_reasoning_model
            request = self._build_request(text, has_limit, expects_reasoning)
            response = self._post_request(request)
            if not isinstance(response, ErrorResponse):
                completion = self._parse_response(response, request, has_limit and not expects_reasoning)
                if completion is None:
                    self.server.has_reasoning_model = True
                    continue
                if completion["finish"] == "length" and not has_limit:
                    return create_empty_completion("too long")
                return completion
            match response.classify_cause():
                case ErrorKind.MODERATED:
                    return create_empty_completion("refused")
                case ErrorKind.QUOTA_EXHAUSTED:
                    self.server.abort_requests(
                        "reports that the quota is exhausted", "Add credit, then run the same command again."
                    )
                case ErrorKind.LIMIT_TOO_HIGH if has_limit:
                    # The rest of the context is smaller than the limit, so the output stays bounded.
                    has_limit = False
                case ErrorKind.LIMIT_TOO_HIGH | ErrorKind.PROMPT_TOO_LONG:
                    return create_empty_completion("too long")
                case ErrorKind.LIMIT_TOO_LOW if expects_reasoning:
                    return create_empty_completion("length")
                case ErrorKind.LIMIT_TOO_LOW:
                    self.server.has_reasoning_model = True
                case ErrorKind.OTHER:
                    self._disable_rejected_parameters(response, request)

    def _build_request(self, text: str, has_limit: bool, expects_reasoning: bool) -> Json:
        unsupported = self.server.unsupported_parameters
        # A word joiner keeps a chat-template token in a user's text from being parsed as one.
        escaped_text = _TEMPLATE_TOKEN.sub(rf"\1{_WORD_JOINER}", text)
        messages = self.prompt.build_messages(escaped_text, use_system_role="system" not in unsupported)
        request: Json = {"model": self.model, "messages": messages}
        if has_limit:
            limit = self.prompt.get_token_limit(len(text.encode()) // BYTES_PER_TOKEN)
            limit_field = "max_completion_tokens" if "max_tokens" in unsupported else "max_tokens"
            request[limit_field] = limit + REASONING_TOKENS if expects_reasoning else limit
        if "temperature" not in unsupported:
            request["temperature"] = 0
        if self.prompt.choices and "logprobs" not in unsupported:
            request |= {"logprobs": True, "top_logprobs": 10}
        return request

    def _post_request(self, request: Json) -> Json | ErrorResponse:
        import openai

        try:
            # The untyped call skips the SDK's response models, whose construction limits the request rate.
            response = self.server.get_client().post("/chat/completions", body=request, cast_to=object)
        except openai.APIStatusError as error:
            return ErrorResponse(error.status_code, error.body, error.response.headers)
        except openai.APIConnectionError as error:
            is_unreachable = re.search("Connect|Timeout", type(error.__cause__).__name__)
            error_class = UnreachableError if is_unreachable else TransientError
            raise error_class(f"does not answer ({error.message})") from None
        except ValueError:
            response = None
        if not isinstance(response, dict):
            raise TransientError("sent a response that is not a JSON object")
        # Gateways report an upstream error with status 200.
        if isinstance(response.get("error"), dict):
            code = response["error"].get("code")
            return ErrorResponse(code if isinstance(code, int) else 502, response["error"])
        return response

    def _parse_response(self, response: Json, request: Json, can_raise_limit: bool) -> Completion | None:
        """Return None if the request should be repeated with tokens for reasoning."""
        try:
            if can_raise_limit and is_truncated_during_reasoning(response):
                return None
            completion = parse_completion(response, request["messages"], self.prompt.choices)
            completion["text"] = completion["text"].replace(_WORD_JOINER, "")
        except (LookupError, TypeError, ValueError, AttributeError):
            raise TransientError("sent a response that is not a chat completion") from None
        return completion

    def _disable_rejected_parameters(self, response: ErrorResponse, request: Json) -> None:
        """Raise the error that `response` describes, unless it only rejects a parameter of `request`."""
        if rejected := response.find_rejected_parameters(request):
            logger.debug("%s does not support %s", self.server.url, ", ".join(sorted(rejected)))
            self.server.unsupported_parameters |= rejected
            return
        # The message of an authentication error may quote part of the key.
        if response.status == 401:
            self.server.abort_requests("refused the key (401)", _KEY_HINT)
        if response.status == 403:
            raise _RequestError("refused the key (403)", _KEY_HINT, "refused")
        reason = f"answered {response.status}: {response.message}"
        raise_if_transient(response.status, response.headers, reason)
        if response.status in (400, 422, 451):
            raise _RequestError(reason, _URL_HINT, "refused")
        self.server.abort_requests(reason, _URL_HINT)


@BACKENDS.register("openai")
class OpenAIBackend(GenerationBackend):
    """Sends texts to `model` on `server`."""

    def create_step(self, prompt: Prompt) -> ServerChatStep:
        return ServerChatStep(self._get_server(), self.model, prompt)

    def get_cache_config(self) -> dict[str, str]:
        return {"model": self.model, "server": self._get_server().url}

    def _get_server(self) -> Server:
        if self.server is None:
            raise InputError(f"The model {self.model} needs a server. Add --llm-url URL.")
        return self.server
