"""Data and servers that several test files use."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from unshortcut.core.resources import RESOURCE_DIRECTORY
from unshortcut.perturbations.rewriting.styles import Styles

DEMO = RESOURCE_DIRECTORY / "demo.csv"
SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = [sys.executable, "-m", "unshortcut"]
#: An audit that loads no model.
LIGHT = {"llm": "none", "shortcuts": "none", "detectors": "tfidf", "progress": False}

_STYLE_OF = {prompt.instruction: name for name, prompt in Styles.load().prompts.items()}
_FRAMES = {
    "formal": ("It is hereby noted that ", ""),
    "informal": ("yo dude, ", " lol"),
    "positive": ("Great news, happily: ", ""),
    "negative": ("Sadly and awfully, ", ""),
}


def run_command(*arguments, **options):
    environment = os.environ | options.pop("env", {})
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, env=environment, **options
    )


def restyle_text(text, style):
    for before, after in _FRAMES.values():
        text = text.removeprefix(before).removesuffix(after)
    plain = {"neutral": ("", ""), "summary": ("Briefly, ", "")}
    before, after = (_FRAMES | plain).get(style, (f"In {style} words: ", ""))
    return before + text + after


def add_style_columns(frame):
    return frame.assign(**{style: [restyle_text(text, style) for text in frame.text] for style in _FRAMES})


def create_unrelated_posts(seed=0):
    """The demo's texts with labels that have nothing to do with them."""
    frame = pd.read_csv(DEMO)
    return frame.assign(label=np.random.default_rng(seed).permutation(frame.label))


def create_planted_posts(marker=" (Newswire)", seed=0):
    """A marker on 85% of real rows and 15% of fake ones, and no other signal."""
    frame = create_unrelated_posts(seed)
    marked = np.random.default_rng(seed + 1).random(len(frame)) < np.where(frame.label == "real", 0.85, 0.15)
    return frame.assign(text=frame.text + np.where(marked, marker, ""))


def get_single_record(records, **wanted):
    (record,) = [record for record in records if wanted.items() <= record.items()]
    return record


def build_completion(content, finish="stop", logprobs=None, usage=None, **message):
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish,
        "logprobs": logprobs,
    }
    return 200, {"choices": [choice], "usage": usage}, {}


def build_failure(status, message="", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def answer_with_rewrite(request):
    instruction, _, text = request["messages"][-1]["content"].partition("\n")
    return build_completion(restyle_text(text, _STYLE_OF[instruction]))


class ScriptedServer(ThreadingHTTPServer):
    """A loopback server whose `script` turns a JSON request into a status, a body and headers."""

    request_queue_size = 256
    daemon_threads = True

    def __init__(self, script=answer_with_rewrite):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.headers = script, [], []
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.options = {"llm": "scripted", "llm_url": f"{self.address}/v1", "progress": False}
        self.flags = ["--llm", "scripted", "--llm-url", f"{self.address}/v1"]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that was killed is part of some tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self._answer(*self.server.script(request))

    def do_GET(self):
        self._answer(*self.server.script(self.path))

    do_HEAD = do_GET

    def _answer(self, status, body, headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def log_message(self, *_):
        pass
