"""What the commands print. Markup is off, so that names show as they are."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from cytarium.progress import Progress


def say(text: str, *, error: bool = False) -> None:
    console = Console(stderr=error, markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print(text, style="red" if error else None)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error, and only on a terminal."""
    console = Console(stderr=True)
    with rich.progress.Progress(
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1)

        def listen(fraction: float, message: str, partial: object) -> None:
            done = max(fraction, bar.tasks[0].completed)
            bar.update(task, completed=done, description=message or None)

        yield Progress(listen)
