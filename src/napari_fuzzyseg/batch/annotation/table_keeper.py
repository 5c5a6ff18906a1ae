"""Keeps a results folder's tables up to date while it is annotated."""

import threading
import time
from collections.abc import Callable, Iterable

from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.batch.file_job import explain_failure

_PAUSE_SECONDS = 2.0
_PAUSE_PER_SECOND_OF_WORK = 10  # large tables must not slow the gestures


class TableKeeper:
    """Measures changed images in a thread of its own, and tells `on_note` what went wrong."""

    def __init__(self, folder: AnnotationFolder, on_note: Callable[[str], object]) -> None:
        self._folder, self._on_note = folder, on_note
        self._stems: set[str] = set()
        self._is_due = self._is_closed = False
        self._changes = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="fuzzyseg-tables", daemon=True)
        self._thread.start()

    def note_change(self, stems: Iterable[str] = ()) -> None:
        """Have the tables written soon, with these images measured again."""
        with self._changes:
            self._stems.update(stems)
            self._is_due = True
            self._changes.notify()

    def close(self) -> None:
        """Write what is due, and wait for it."""
        with self._changes:
            self._is_closed = True
            self._changes.notify()
        self._thread.join()

    def _run(self) -> None:
        pause = _PAUSE_SECONDS
        while True:
            with self._changes:
                self._changes.wait_for(lambda: self._is_due or self._is_closed)
                self._changes.wait_for(lambda: self._is_closed, pause)
                if not self._is_due:
                    return
                stems, self._stems, self._is_due = self._stems, set(), False
            start = time.monotonic()
            self._update(stems)
            pause = max(_PAUSE_SECONDS, _PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - start))

    def _update(self, stems: set[str]) -> None:
        try:
            notes = self._folder.update_tables(stems)
        except Exception as error:
            notes = [f"The tables are not up to date. {explain_failure(error)}"]
            with self._changes:  # for the next time
                self._stems |= stems
        for note in notes:
            self._on_note(note)
