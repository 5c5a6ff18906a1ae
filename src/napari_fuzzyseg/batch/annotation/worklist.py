"""One window's way through a results folder: its image, and what goes on behind it."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder, TakenError
from napari_fuzzyseg.batch.annotation.open_image import OpenImage, Snapshot
from napari_fuzzyseg.batch.annotation.recipes import learned_text
from napari_fuzzyseg.batch.annotation.table_keeper import TableKeeper
from napari_fuzzyseg.batch.review_record import State
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError, explain


class _Unwanted(BaseException):
    """Unwinds work ahead of time that is no longer wanted."""


class Worklist:
    """Saves, segments ahead and measures, each in a thread of its own.

    Going to an image has two parts: `fetch` blocks and can be cancelled, and `turn` does neither.

    Attributes
    ----------
    current, index
        The open image, if any, and the entry that was open last.
    failures
        Why an entry could not be opened, by its index.
    notes
        What the threads have to tell, for the window to take out.
    """

    def __init__(self, folder: AnnotationFolder) -> None:
        self.folder = folder
        self.current: OpenImage | None = None
        self.index = -1
        self.failures: dict[int, str] = {}
        self.notes = deque(folder.notes)
        self._learned: Recipe | None = None
        self._learned_before = ""
        self._fetched: tuple[int, OpenImage] | None = None
        self._fetching = threading.Lock()
        self._saver = ThreadPoolExecutor(1, "fuzzyseg-save")
        self._background = ThreadPoolExecutor(2, "fuzzyseg-ahead")
        self._ahead, self._ahead_is_unwanted = -1, threading.Event()
        self._is_closed = threading.Event()
        self._tables = TableKeeper(folder, self.notes.append)
        # A window that was killed has left its last edits unmeasured.
        if touched := self._touched():
            self._tables.note_change(touched)
        self._in_background(folder.follow_moves, self._is_closed)

    def following(self) -> Iterator[int]:
        """Yield the entries that are left to do, but for those that have failed."""
        left = self.folder.unfinished_after(self.index)
        return (index for index in left if index not in self.failures)

    def fetch(self, indices: Iterable[int]) -> list[str]:
        """Get ready the first of these entries that can be opened. Return why others cannot."""
        refusals = []
        with self._fetching:
            self._drop_fetched()
            for index in indices:
                progress.report()
                try:
                    self._fetched = index, self._take(index)
                    break
                except InputError as error:
                    refusals.append(f"{self.folder.entries[index].name}: {error}")
            try:
                progress.report()
            except BaseException:
                self._drop_fetched()
                raise
        return refusals

    @property
    def has_fetched(self) -> bool:
        return self._fetched is not None

    def turn(self) -> OpenImage:
        """Leave the open image, which must have been saved, for the one that was fetched."""
        assert self._fetched is not None
        self.leave()
        (self.index, self.current), self._fetched = self._fetched, None
        self._tables.note_change([self.current.entry.stem])
        return self.current

    def leave(self) -> None:
        if self.current:
            self.current.close()
        self.current = self._learned = None

    def look_ahead(self) -> Future[None] | None:
        """Start segmenting the image that follows, if any does."""
        self._ahead_is_unwanted.set()
        out, entries = self.folder.out, self.folder.entries
        free = (each for each in self.following() if not locks.is_claimed(out, entries[each].stem))
        if (index := next(free, None)) is None:
            return None
        self._ahead, self._ahead_is_unwanted = index, threading.Event()
        return self._in_background(partial(self._prepare, index), self._ahead_is_unwanted)

    def save(self, snapshot: Snapshot, learned: Recipe | None = None) -> None:
        """Save the open image if it has changed, and what is learned from it as of now."""
        assert self.current is not None
        if snapshot.adds_to(self.current.saved):
            self.notes.extend(self.current.save(snapshot))
            self._tables.note_change([self.current.entry.stem])
        if learned is not self._learned:
            self._keep_learned(learned)

    def start_saving(self, snapshot: Snapshot, learned: Recipe | None = None) -> Future[None]:
        """Call `save` in the background. Wait for its end before leaving the image."""
        return self._saver.submit(self.save, snapshot, learned)

    def update_tables(self) -> None:
        """Measure all corrections now, without the pause in which the tables follow them."""
        self.notes.extend(self.folder.update_tables(self._touched()))

    def close(self) -> None:
        """Finish the saves and the tables, give up the work ahead, and free the images."""
        self._is_closed.set()
        self._ahead_is_unwanted.set()
        self._saver.shutdown()
        self.leave()
        self._drop_fetched()
        self._background.shutdown(cancel_futures=True)
        self._tables.close()

    def _touched(self) -> list[str]:
        return [entry.stem for entry in self.folder.entries if entry.state is not State.NEW]

    def _keep_learned(self, learned: Recipe | None) -> None:
        if self._learned is None:
            self._learned_before = learned_text(self.folder.out)
        try:
            if learned:
                self.folder.keep_learned(learned)
            else:
                self.folder.restore_learned(self._learned_before)
        except InputError as error:
            self.notes.append(f"What was learned does not carry on. {error}")
        self._learned = learned
        self.failures.clear()

    def _take(self, index: int) -> OpenImage:
        if index != self._ahead:
            self._ahead_is_unwanted.set()
        self.failures.pop(index, None)
        try:
            return self.folder.take(index)
        except TakenError:
            raise
        except Exception as error:
            progress.report()  # raises again if the error was a Cancel
            self.failures[index] = explain(error, "Close other programs, or crop the image.")
            raise InputError(self.failures[index]) from error

    def _drop_fetched(self) -> None:
        fetched, self._fetched = self._fetched, None
        if fetched:
            fetched[1].close()

    def _prepare(self, index: int) -> None:
        self.folder.prepare(index)
        self._tables.note_change()

    def _in_background(self, work: Callable[[], object], unwanted: threading.Event) -> Future[None]:
        """A failure stays in the future. It shows when the image's turn comes."""

        def check(_: float) -> None:
            if unwanted.is_set():
                raise _Unwanted

        def run() -> None:
            with suppress(_Unwanted), progress.reporting(check):
                progress.report()
                work()

        return self._background.submit(run)
