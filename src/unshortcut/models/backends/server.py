"""The address, the key and the connection of a chat server."""

import atexit
import functools
import os
import threading
from dataclasses import dataclass, field
from typing import Any, NoReturn
from urllib.parse import urlsplit

from unshortcut.core.errors import InputError, ModelError
from unshortcut.core.retry import Retrier

READ_TIMEOUT_SECONDS = 600
CONNECT_TIMEOUT_SECONDS = 10
MAX_REASON_LENGTH = 300
_OPENAI_URL_PREFIX = "https://api.openai.com/"
_client_lock = threading.Lock()


@dataclass
class Server:
    """A chat server, and the state that concurrent requests to it share.

    Args:
        url: The base URL, such as http://localhost:8000/v1.
        key_variable: The environment variable that holds the key. Default: UNSHORTCUT_API_KEY.
    """

    url: str
    key_variable: str | None = None
    #: The request fields that the server rejected, and "system" for the system role.
    unsupported_parameters: set[str] = field(default_factory=set, compare=False)
    #: The model reasons before it answers, and needs a higher token limit.
    has_reasoning_model: bool = field(default=False, compare=False)
    retrier: Retrier = field(default_factory=Retrier, compare=False)
    _errors: list[ModelError] = field(default_factory=list, compare=False)

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.username or parts.password or parts.query:
            raise InputError(
                "--llm-url must contain no password or query, because it is saved."
                " Put a key in UNSHORTCUT_API_KEY."
            )
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError(f"--llm-url {self.url} is not an HTTP URL, such as http://localhost:8000/v1.")
        if self.key_variable and not os.environ.get(self.key_variable):
            raise InputError(
                "The environment variable that --llm-key-env names is not set. Give its name, not the key."
            )
        self.url = self.url.rstrip("/")

    def get_key(self) -> str:
        """Return the API key, or an empty string. OPENAI_API_KEY is used only for OpenAI's own server."""
        key = os.environ.get(self.key_variable or "UNSHORTCUT_API_KEY", "")
        if not key and self.url.startswith(_OPENAI_URL_PREFIX):
            key = os.environ.get("OPENAI_API_KEY", "")
        return key.strip()

    def get_client(self) -> Any:
        """Return the OpenAI client for this server, with its own retries and redirects disabled."""
        with _client_lock:
            return _create_client(self.url, self.get_key())

    def abort_requests(self, reason: str, hint: str) -> NoReturn:
        """Cancel all retries, and raise a ModelError that gives `reason` without the key, and `hint`."""
        if key := self.get_key():
            reason = reason.replace(key, "[key]")
        reason = " ".join(reason.split())[:MAX_REASON_LENGTH].rstrip(".")
        self._errors.append(ModelError(f"The server {self.url} {reason}.\n{hint} Finished replies are kept."))
        self.retrier.cancelled.set()
        # Cancelled requests report the first error, which is the cause.
        raise self._errors[0] from None


@functools.cache
def _create_client(url: str, key: str) -> Any:
    import openai

    # The SDK would send the organisation and project of the OPENAI_* variables to any server.
    omitted_headers = {"OpenAI-Organization": openai.Omit(), "OpenAI-Project": openai.Omit()}
    client = openai.OpenAI(
        base_url=url,
        api_key=key or "none",
        max_retries=0,
        timeout=openai.Timeout(READ_TIMEOUT_SECONDS, connect=CONNECT_TIMEOUT_SECONDS),
        default_headers={} if url.startswith(_OPENAI_URL_PREFIX) else omitted_headers,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
    atexit.register(client.close)
    return client
