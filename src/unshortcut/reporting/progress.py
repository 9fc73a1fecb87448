"""Progress on standard error: a bar on a terminal, and a periodic line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LINES = 15


def format_duration(seconds: float) -> str:
    """Return `seconds` in seconds, minutes or hours."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


@contextmanager
def show_progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show the task `title`, and yield a function that advances it by some of its `total` units."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    is_interactive = console.is_terminal or console.is_jupyter
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[remaining]}"),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not is_interactive,
        redirect_stdout=False,
    )
    task = bar.add_task(title, total=total, remaining="")
    completed = 0
    start_time = last_line_time = time.monotonic()

    def advance_task(amount: int) -> None:
        nonlocal completed, last_line_time
        completed += amount
        now = time.monotonic()
        remaining = f"{format_duration((now - start_time) * (total - completed) / completed)} left"
        bar.update(task, completed=completed, remaining=remaining)
        if not is_interactive and completed < total and now - last_line_time >= SECONDS_BETWEEN_LINES:
            last_line_time = now
            sys.stderr.write(f"  {completed / total:.0%}, {remaining}\n")

    if is_interactive:
        with bar:
            yield advance_task
    else:
        sys.stderr.write(f"{title}\n")
        yield advance_task
