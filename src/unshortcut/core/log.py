"""Result lines that a command emits while it runs."""

import logging

OUTPUT_LOGGER = logging.getLogger("unshortcut.output")


def log_result(message: str) -> None:
    """Log `message` at INFO level. The command line prints it on standard output."""
    OUTPUT_LOGGER.info("%s", message)
