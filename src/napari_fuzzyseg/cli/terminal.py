"""Progress and messages in the terminal. File names are never taken for markup."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from napari_fuzzyseg import progress


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Return text without the control characters that a terminal would act on."""
    return "".join(character if character.isprintable() else "?" for character in text)


def say(text: str) -> None:
    console().print(printable(text))


def warn(text: str, style: str = "yellow") -> None:
    console(stderr=True).print(printable(text), style=style)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[str], None]]:
    """Show the enclosed work's progress. Yields a function that sets the text after the bar."""
    for library in ("tifffile", "imagecodecs", "nibabel.global"):
        logging.getLogger(library).setLevel(logging.CRITICAL)  # the run reports damage itself
    screen = console(stderr=True)
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(
        TextColumn(title),
        *columns,
        TextColumn("{task.description}"),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1)
        with progress.reporting(lambda fraction: bar.update(task, completed=fraction)):
            yield lambda text: bar.update(task, description=text)
