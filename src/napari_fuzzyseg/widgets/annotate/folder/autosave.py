"""Saves the open image a moment after each edit."""

from collections.abc import Callable
from concurrent.futures import Future, wait

from qtpy.QtCore import QObject, QTimer

from napari_fuzzyseg.batch.annotation.open_image import Snapshot
from napari_fuzzyseg.batch.annotation.worklist import Worklist
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError, explain

_DELAY_MS = 1000


class Autosave:
    """A save that fails is tried again each second, and `failure` says why until one works."""

    def __init__(
        self, worklist: Worklist, snapshot: Callable[..., Snapshot], owner: QObject
    ) -> None:
        self.failure = ""
        self._worklist, self._snapshot = worklist, snapshot
        self._is_edited = False
        self._learned: Recipe | None = None
        self._saved_learned: Recipe | None = None
        self._saving: tuple[Future[None], Recipe | None] | None = None
        self._timer = QTimer(owner)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._on_time)

    @property
    def is_saved(self) -> bool:
        return not (self._is_edited or self._saving)

    def note_edit(self) -> None:
        self._is_edited = True
        if not self._timer.isActive():  # or steady painting would never be saved
            self._timer.start(_DELAY_MS)

    def note_learned(self, recipe: Recipe | None) -> None:
        self._learned = recipe
        self.note_edit()

    def start(self, *, done: bool = False) -> Future[None]:
        """Start saving the image as it is now."""
        future: Future[None] = Future()
        try:
            future = self._worklist.start_saving(self._snapshot(done=done), self._learned)
        except (InputError, MemoryError) as error:
            future.set_exception(error)
        self._is_edited, self._saving = False, (future, self._learned)
        return future

    def collect(self) -> None:
        """Take note of a save that has ended."""
        if self._saving is None or not self._saving[0].done():
            return
        (future, learned), self._saving = self._saving, None
        if isinstance(error := future.exception(), Exception):
            self.failure = reason(error)
            self.note_edit()
            return
        self.failure = ""
        if learned is not self._saved_learned:
            self._saved_learned = learned
            self._worklist.look_ahead()

    def finish(self) -> bool:
        """Save on this thread, which also works as Python exits. Tell whether all is saved."""
        if self._saving:
            wait([self._saving[0]])
        try:
            self._worklist.save(self._snapshot(), self._learned)
        except Exception as error:
            self.failure, self._is_edited = reason(error), True
            return False
        self.failure, self._is_edited, self._saving = "", False, None
        return True

    def stop(self) -> None:
        self._timer.stop()
        self._timer.deleteLater()

    def _on_time(self) -> None:
        self.collect()
        if self._saving:
            self._timer.start(_DELAY_MS)
        elif self._is_edited:
            self.start()


def reason(error: Exception) -> str:
    """Return why a save has failed, as a sentence."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return explain(error, "Close other programs.")
