"""The open folder: its list, of which one image is shown and saved as it is edited."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any

from magicgui.widgets import PushButton
from napari.utils.notifications import show_error, show_warning
from qtpy.QtCore import Qt, QTimer

from napari_fuzzyseg.batch.annotation.worklist import Worklist
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.folder.autosave import Autosave
from napari_fuzzyseg.widgets.annotate.folder.image_layers import ImageLayers
from napari_fuzzyseg.widgets.annotate.folder.image_list import ImageList
from napari_fuzzyseg.widgets.annotate.folder.other_labels import OtherLabels
from napari_fuzzyseg.widgets.parts.controls import Column, Row, Text
from napari_fuzzyseg.widgets.parts.runner import Runner, as_notification

_POLL_MS = 200
_FAILURE_STYLE = "border-left: 3px solid #e5484d; padding-left: 4px;"


class Browser(Column):
    """No image is left while its edits cannot be saved."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.worklist: Worklist | None = None
        self.layers: ImageLayers | None = None
        self._autosave: Autosave | None = None
        self._told_failure = ""
        self.list = ImageList()
        self.next_button = controller.button(
            "Save and next",
            "N",
            "Mark this image as done, and open the next that is not.",
            partial(self._go_on, done=True),
        )
        self.skip_button = controller.button(
            "Skip", "Shift+N", "Open the next image, and leave this one for later.", self._go_on
        )
        self.close_button = PushButton(text="Close", tooltip="Save, and close the folder.")
        self.close_button.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        buttons = Row([self.next_button, self.skip_button, self.close_button])
        buttons.native.layout().setStretch(0, 1)
        self.status, self.message, self.opener = Text(), Text(), Runner()
        self.opener.run_button.visible = self.opener.visible = False
        self.other_labels = OtherLabels(controller)
        texts = [self.status, self.message, self.opener]
        super().__init__([self.list, buttons, *texts, self.other_labels])
        self._timer = QTimer(self.native)
        self._timer.setInterval(_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self.opener.finished.connect(self._on_opener_finished)
        self.list.row_clicked.connect(self._on_row_clicked)
        controller.learned.connect(self._on_learned)

    def begin(self, worklist: Worklist, stem: str) -> None:
        """Open the image with this stem, or else the one at which the work stopped."""
        self.worklist = worklist
        self._controller.viewer.layers.events.removed.connect(self._on_layer_removed)
        self.list.show_all(worklist)
        self._timer.start()
        self._go(partial(worklist.folder.to_resume, stem), "No image could be opened.")

    def end(self) -> None:
        """Close the folder. An image that has not been left keeps its layers."""
        assert self.worklist is not None
        self.opener.cancel()
        self._let_go_of_image()
        self._controller.viewer.layers.events.removed.disconnect(self._on_layer_removed)
        self.worklist.close()
        self._poll()
        self._timer.stop()
        self.worklist = None

    def end_unseen(self) -> None:
        """Save and close as the program ends, when its widgets may be gone."""
        if self._autosave:
            self._autosave.finish()
        if self.worklist:
            self.worklist.close()
        self.worklist = self.layers = self._autosave = None

    def start_saving(self, *, done: bool = False) -> Future[None] | None:
        return self._autosave.start(done=done) if self._autosave else None

    def save_all(self) -> str:
        """Save before returning. Return why that has failed, or nothing."""
        if (autosave := self._autosave) is None or autosave.finish():
            return ""
        autosave.note_edit()  # so that it is tried again
        self._poll()
        return autosave.failure

    def leave_image(self) -> bool:
        """Save the open image and take its layers away, if it can be saved. Tell whether."""
        if self.save_all():
            return False
        if shown := self._let_go_of_image():
            shown.remove()  # or further edits would look as if they were being saved
        return True

    def _go_on(self, *, done: bool = False) -> None:
        self._controller.flush()
        chosen = self._controller.picker.layer.value
        if done and self.layers and chosen is not self.layers.labels:
            self.message.say(
                f"“{chosen.name}” is being corrected, but “{self.layers.labels.name}” is what is "
                "saved. Use it as this image's labels, or choose those under Layers."
            )
        elif self.worklist:
            self._go(self.worklist.following, "No other image is left to do.", done=done)

    def _on_row_clicked(self, index: int) -> None:
        if self.worklist and not (self.layers and index == self.worklist.index):
            self._go(lambda: [index], "")

    def _go(self, choose: Callable[[], Iterable[int]], if_none: str, *, done: bool = False) -> None:
        """Save the open image, and go to the first of the chosen entries that can be opened."""
        if (worklist := self.worklist) is None or self.opener.busy:
            return
        saving = self.start_saving(done=done)

        def fetch() -> list[str] | None:
            return None if saving and saving.exception() else worklist.fetch(choose())

        self.message.say("")
        self.opener.start(fetch, partial(self._arrive, worklist, if_none))

    def _arrive(self, worklist: Worklist, if_none: str, refusals: list[str] | None) -> None:
        if refusals is None:
            return
        more = [f"{len(refusals) - 1:,} more could not be opened."] * (len(refusals) > 1)
        said = [*refusals[:1], *more]
        settings = self.layers.settings if self.layers else {}
        if not worklist.has_fetched:
            said.append(if_none)
        elif self.leave_image():  # it may have been edited meanwhile
            opened = worklist.turn()
            self.layers = ImageLayers(self._controller, opened, settings)
            self._autosave = Autosave(worklist, self.layers.snapshot, self.native)
            self.layers.edited.connect(self._autosave.note_edit)
            said += opened.notes
            worklist.look_ahead()
        self.message.say(" ".join(said).strip())

    def _on_opener_finished(self) -> None:
        if self.worklist:
            self.list.show_all(self.worklist)
            self._poll()

    def _let_go_of_image(self) -> ImageLayers | None:
        shown, autosave, self.layers, self._autosave = self.layers, self._autosave, None, None
        if shown and autosave and self.worklist:
            autosave.stop()
            shown.stop_watching()
            self.worklist.leave()
        return shown

    def _on_learned(self, recipe: Recipe | None) -> None:
        if self._autosave and self.layers and self.layers.is_target:
            self._autosave.note_learned(recipe)

    def _on_layer_removed(self, event: Any) -> None:
        if (shown := self.layers) is None or event.value is not shown.labels:
            return
        later = QTimer(self.native)  # the viewer may be in the midst of removing others
        if self.save_all():
            later.timeout.connect(partial(self._controller.viewer.add_layer, shown.labels))
        else:
            self._let_go_of_image()
            later.timeout.connect(shown.remove)
        later.timeout.connect(later.deleteLater)
        later.setSingleShot(True)
        later.start()

    def _poll(self) -> None:
        if (worklist := self.worklist) is None:
            return
        while worklist.notes:
            show_warning(as_notification(worklist.notes.popleft()))
        # Most images open at once, and the dock would jump for each.
        self.opener.visible = self.opener.busy or bool(self.opener.status.value)
        failure, saved = "", "Click an image to open it." * (not self.opener.busy)
        if autosave := self._autosave:
            autosave.collect()
            failure, saved = autosave.failure, "Saved." if autosave.is_saved else "Saving…"
        if failure:
            saved = f"Not saved: {failure} The edits stay here, and saving is tried again."
        if failure != self._told_failure:
            self._told_failure = failure
            self.status.native.setStyleSheet(_FAILURE_STYLE if failure else "")
            if failure:
                show_error(as_notification(saved))
        self.list.follow(worklist)
        self.other_labels.follow(self.layers)
        self.status.say(f"{self.list.tally} {saved}")
