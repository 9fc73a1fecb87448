"""Errors whose message is meant for the user: the cause, then how to fix it."""


class UnshortcutError(Exception):
    """Base of every error that unshortcut raises on purpose."""

    exit_code = 2


class InputError(UnshortcutError, ValueError):
    """A file, an option or a value is wrong."""


class ModelError(UnshortcutError):
    """A model, a server or a cluster failed. The same command resumes once the cause is fixed."""

    exit_code = 3
