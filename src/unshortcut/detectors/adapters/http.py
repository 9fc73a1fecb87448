"""Adapts a detector behind an HTTP endpoint."""

import json
import os
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from unshortcut.core.errors import ModelError
from unshortcut.core.retry import Retrier, TransientError, UnreachableError, raise_if_transient
from unshortcut.core.step import Runner
from unshortcut.detectors.adapters.decoding import Output, decode_batch
from unshortcut.detectors.adapters.fitted import FittedDetector, batch_queries
from unshortcut.detectors.adapters.outputs import OutputParser

KEY_VARIABLE = "UNSHORTCUT_DETECTOR_KEY"
TIMEOUT_SECONDS = 300
_PROTOCOL_HINT = (
    'It must accept a POST of {"texts": [...]} and reply {"scores": [...]}.'
    " For another API, write a function that calls it, and pass module:function."
)


def adapt_endpoint(url: str, fake_labels: Sequence[str], runner: Runner) -> FittedDetector:
    """Return the endpoint at `url` as a detector whose classes `fake_labels` are fake, run by `runner`."""
    parts = urlsplit(url)
    # The user information and the query string may contain a key.
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def query_endpoint(texts: Sequence[str]) -> list[Output]:
        try:
            reply = Retrier().call(lambda: _post_texts(url, name, texts))
        except TransientError as error:
            raise ModelError(f"The detector at {name} {error}.\nCheck the server and --detector.") from None
        return decode_batch(reply, len(texts))

    query = batch_queries(name, query_endpoint, runner)
    return FittedDetector(name, query, OutputParser(fake_labels), destination=name)


def _post_texts(url: str, name: str, texts: Sequence[str]) -> Any:
    request = Request(url, json.dumps({"texts": list(texts)}).encode(), {"Content-Type": "application/json"})
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    try:
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            return json.load(response)
    except HTTPError as error:
        reason = f"answered {error.code}"
        raise_if_transient(error.code, error.headers, reason)
        if error.code in (401, 403):
            raise ModelError(f"The detector at {name} {reason}. Set {KEY_VARIABLE} to its key.") from None
    except (json.JSONDecodeError, UnicodeDecodeError):
        reason = "did not return JSON"
    except (OSError, HTTPException, ValueError) as error:  # the message could quote the URL or the key
        cause = type(getattr(error, "reason", error)).__name__
        raise UnreachableError(f"is unreachable ({cause})") from None
    raise ModelError(f"The detector at {name} {reason}.\n{_PROTOCOL_HINT}")
