"""Finds safetensors weights for a Hub repository that publishes only pickled ones.

The Hub's conversion bot adds them in a pull request. transformers finds that only online and only for
the latest commit, so the converted commit is recorded here.
"""

from huggingface_hub import HfApi

from unshortcut.core.errors import ModelError
from unshortcut.models.checkpoint import Checkpoint

CONVERSION_BOT = "SFconvertbot"
_RECORD_NAME = "converted-revision"


def read_converted_revision(checkpoint: Checkpoint) -> str | None:
    """Return the recorded commit that has the converted weights of `checkpoint`, if there is one."""
    return checkpoint.read_record(_RECORD_NAME)


def fetch_converted_revision(checkpoint: Checkpoint) -> str:
    """Find the commit that converts the weights of `checkpoint` on the Hub, and record and return it."""
    api = HfApi()
    for discussion in api.get_repo_discussions(checkpoint.name):
        # Anyone can open a pull request, so only the bot's weights are trusted.
        if not discussion.is_pull_request or discussion.author != CONVERSION_BOT:
            continue
        converted, parent, *_ = api.list_repo_commits(checkpoint.name, revision=discussion.git_reference)
        if parent.commit_id == checkpoint.revision:
            checkpoint.write_record(_RECORD_NAME, converted.commit_id)
            return converted.commit_id
    raise ModelError(
        f"{checkpoint.name} has no safetensors weights, and pickled weights are never loaded.\n"
        "Convert it at huggingface.co/spaces/safetensors/convert, or name a directory with a converted copy."
    )
