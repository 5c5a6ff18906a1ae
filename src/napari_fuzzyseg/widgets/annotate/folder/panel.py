"""The Folder panel: opens a results folder, and closes it whichever way the user leaves."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Labels
from napari.utils.notifications import show_error, show_warning
from psygnal import Signal
from qtpy.QtCore import Qt

from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.batch.annotation.worklist import Worklist
from napari_fuzzyseg.batch.step_folders import step_folders
from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.folder.browser import Browser
from napari_fuzzyseg.widgets.annotate.folder.choice import FolderChoice
from napari_fuzzyseg.widgets.annotate.folder.quitting import QuitWatch
from napari_fuzzyseg.widgets.parts.controls import Choice, Column, Fold, Form
from napari_fuzzyseg.widgets.parts.runner import as_notification


class FolderPanel(Column):
    """Shows the choice of a folder, or else the browser. `began` fires as the one gives way."""

    began = Signal()

    def __init__(self, controller: Controller) -> None:
        self._quitting: QuitWatch | None = None
        self._steps: list[str] = []
        self._failure_that_held = ""
        self.choice, self.browser = FolderChoice(controller.viewer), Browser(controller)
        self.step = Choice(
            label="Step", choices=lambda _: self._steps, tooltip="Whose labels are corrected."
        )
        self.step.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._step_row = Form([self.step])
        parts = [self.choice, self._step_row, self.browser]
        self.fold = Fold("Folder", "Correct a folder of images, one by one.", parts)
        super().__init__([self.fold])
        self.fold.set_open(not any(isinstance(layer, Labels) for layer in controller.viewer.layers))
        self._show_parts()
        self.choice.runner.run_button.clicked.connect(self._on_start)
        self.step.changed.connect(self._on_step_chosen)
        self.browser.close_button.clicked.connect(self.close_folder)
        controller.closed.connect(self._on_dock_closed)

    @property
    def busy(self) -> bool:
        return self.choice.runner.busy or self.browser.opener.busy

    @property
    def results(self) -> Path | None:
        """The results folder that is open. Of several steps, it is the chosen one's."""
        return self.browser.worklist.folder.out if self.browser.worklist else None

    def save_now(self) -> Callable[[], None]:
        """Start saving the open image. Return what waits for that, and then for the tables."""
        saving, worklist = self.browser.start_saving(), self.browser.worklist

        def finish() -> None:
            if saving is not None:
                saving.result()
            if worklist is not None:
                worklist.update_tables()

        return finish

    def close_folder(self) -> None:
        """Close it, unless the open image cannot be saved."""
        if self.browser.leave_image():
            self._end()

    def _on_start(self) -> None:
        with self.choice.runner.reporting_errors():
            opening, remarks = self.choice.chosen()
            if remarks:
                show_warning(as_notification(remarks))
            self.choice.runner.start(opening, self._begin)

    def _on_step_chosen(self) -> None:
        """Go on with the same image in another step's folder."""
        worklist, step = self.browser.worklist, self.step.value
        if worklist is None or step == worklist.folder.out.name:
            return
        stem = worklist.current.entry.stem if worklist.current else ""
        self.close_folder()
        if self.browser.worklist:
            self.step.value = worklist.folder.out.name
        else:
            opening = partial(AnnotationFolder, worklist.folder.top, step=step)
            self.choice.runner.start(opening, partial(self._begin, stem=stem))

    def _begin(self, folder: AnnotationFolder, stem: str = "") -> None:
        self._steps = list(step_folders(folder.top))
        self.step.reset_choices()
        if self._steps:
            self.step.value = folder.out.name
        self.choice.other_recipe.value = False
        self._quitting = QuitWatch(self.native, self._may_quit, self.browser.end_unseen)
        self.browser.begin(Worklist(folder), stem)
        self._show_parts()
        self.browser.native.setFocus()  # which passes keys on to the viewer
        self.began.emit()

    def _end(self) -> None:
        if self._quitting:
            self._quitting.stop()
            self._quitting = None
            self.browser.end()
            self._show_parts()

    def _show_parts(self) -> None:
        is_open = self.browser.worklist is not None
        self.choice.visible, self.browser.visible = not is_open, is_open
        self._step_row.visible = is_open and bool(self._steps)
        self.choice.show_what_is_needed()

    def _on_dock_closed(self) -> None:
        if not self.browser.leave_image():
            show_error("The last edits are only in the layer. Save it with the File menu.")
        self._end()

    def _may_quit(self) -> bool:
        """Keep the window open once for each cause of failure."""
        told, self._failure_that_held = self._failure_that_held, self.browser.save_all()
        if self._failure_that_held in ("", told):
            return True
        show_error("The last edits are not saved. Close the window again to give them up.")
        return False
