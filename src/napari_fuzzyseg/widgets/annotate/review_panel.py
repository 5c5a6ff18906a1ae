"""Leads from one doubtful place to the next, and counts what has been reviewed."""

from functools import partial

import numpy as np
from napari.components.overlays import TextOverlay

from napari_fuzzyseg.edit.doubt.cues import Kind
from napari_fuzzyseg.edit.editor import Editor
from napari_fuzzyseg.edit.places import Place
from napari_fuzzyseg.edit.review import Status
from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.marks import Mark
from napari_fuzzyseg.widgets.annotate.target import Target
from napari_fuzzyseg.widgets.inputs.viewport import look_at
from napari_fuzzyseg.widgets.parts.controls import Column, Row, Text
from napari_fuzzyseg.widgets.parts.runner import Runner

_SUSPICIONS = {
    Kind.MERGED: "Object {} may be several objects",
    Kind.SPLIT: "Object {} may be only part of one",
    Kind.FALSE: "Object {} may be no object",
    Kind.MISSED: "An object may be missing here",
}
_DOUBTFUL = 0.2
_SIZES_IN_VIEW = 5
_LEAST_VIEW = 80  # pixels of the image
_MARGIN = 0.15  # around a place, of its size

Survey = tuple[dict[str, int], list[Place] | None]
"""How many objects have each status, and the open places once they have been asked for."""


class ReviewPanel(Column):
    """Places are ranked on a worker: first on request, and from then on after each edit."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._mark = controller, Mark(controller.viewer)
        self._caption = TextOverlay(position="bottom_left", font_size=12)
        self._caption_key = f"fuzzyseg_suspicion_{id(self)}"
        controller.viewer.canvas.overlays[self._caption_key] = self._caption
        buttons = [
            controller.button("Next doubt", "W", "Go to the next most doubtful place.", self._next),
            controller.button(
                "Accept", "R", "The marked place is right as it is. Go on.", self._accept
            ),
            controller.button("Back", "Shift+W", "Return to the place before.", self._back),
        ]
        self.suspicion, self.progress = Text(), Text()
        self.progress.native.setStyleSheet("font-weight: bold;")
        self.progress.reserve_lines(1)
        self.suspicion.reserve_lines(1)
        self.runner = Runner()
        self.runner.visible = False
        super().__init__([self.progress, Row(buttons), self.suspicion, self.runner])
        self.place: Place | None = None
        self._visited: list[Place] = []
        self._is_reviewing = self._wants_next = self._is_outdated = False
        self.runner.finished.connect(self._on_finished)
        controller.opened.connect(self._on_opened)
        controller.edited.connect(self._survey)
        controller.closed.connect(self._close)

    @property
    def _target(self) -> Target | None:
        target = self._controller.target
        return target if target is not None and target.has_objects else None

    def _close(self) -> None:
        self._is_outdated = False
        self.runner.cancel()
        self._mark.close()
        del self._controller.viewer.canvas.overlays[self._caption_key]

    def _on_opened(self) -> None:
        self._is_outdated = self._wants_next = False
        self.runner.cancel()
        self.visible = self._target is not None
        self.progress.say("")
        self._visited = []
        self._leave("")
        self._survey()

    def _next(self) -> None:
        self._controller.flush()
        if self._target is not None:
            self._is_reviewing = self._wants_next = True
            if not self._visited:
                self.suspicion.say("Looking for doubtful places…")
            self._survey()

    def _back(self) -> None:
        if len(self._visited) > 1 and self.place is not None:
            self._visited.pop()
        if self._visited:
            self._go_to(self._visited[-1])

    def _accept(self) -> None:
        self._controller.flush()
        if (target := self._target) is None or self._wants_next:
            return
        if self.place is not None:
            target.editor.accept(self.place.point)
            self._controller.note_edit()
        self._next()

    def _survey(self) -> None:
        """Let a survey that is under way finish first, because the next builds on its ranking."""
        self._is_outdated = self.runner.busy
        if (target := self._target) is not None and not self.runner.busy:
            self.runner.start(partial(_survey, target.editor, self._is_reviewing), self._show)

    def _on_finished(self) -> None:
        if self._is_outdated:
            self._survey()
        elif self._wants_next:  # it has failed
            self._wants_next = self._is_reviewing = False
            self._leave(self.runner.status.value)

    def _show(self, survey: Survey) -> None:
        counts, places = survey
        if self._is_outdated:
            return
        self.progress.say(_progress(counts, places))
        if places is not None and self._wants_next:
            self._wants_next = False
            self._advance(places)
        elif self.place and self.place.point not in {place.point for place in places or ()}:
            self._leave("That place is done.")

    def _advance(self, places: list[Place]) -> None:
        """Go to the first place that has not been passed over, or else round again."""
        seen = {place.point for place in self._visited}
        if not (unseen := [place for place in places if place.point not in seen]) and places:
            unseen, self._visited = places, []
        if unseen:
            self._visited.append(unseen[0])
            self._go_to(unseen[0])
        else:
            self._leave("Nothing is left to review.")

    def _go_to(self, place: Place) -> None:
        if (target := self._target) is None:
            return
        viewer, transform = self._controller.viewer, target.transform
        low, high = np.array([(part.start, part.stop) for part in place.box]).T - 0.5
        steps = target.steps_in_view(viewer)
        shown = steps > 0
        size = ((high - low)[shown] / steps[shown]).max()
        extent = max(_SIZES_IN_VIEW * size, _LEAST_VIEW / steps.max())
        look_at(viewer, transform, np.where(shown, (low + high) / 2, place.point).tolist(), extent)
        margin = _MARGIN * size * steps
        self._mark.show_box(transform, low - margin, high + margin)
        self.place, text = place, _SUSPICIONS[place.kind].format(place.number)
        if place.number and place.doubt < _DOUBTFUL:
            text = f"Object {place.number} looks right"
        self.suspicion.say(f"{text} (doubt {place.doubt:.0%}).")
        self._caption.update({"text": self.suspicion.value, "visible": True})

    def _leave(self, text: str) -> None:
        self.place, self._caption.visible = None, False
        self._mark.hide()
        self.suspicion.say(text)


def _survey(editor: Editor, with_places: bool) -> Survey:
    return editor.review.counts(editor.labels), editor.places() if with_places else None


def _progress(counts: dict[str, int], places: list[Place] | None) -> str:
    left = counts[Status.MACHINE]
    text = f"{sum(counts.values()) - left:,} reviewed, {left:,} left"
    if places is None:
        return text
    return f"{text}, {sum(place.doubt >= _DOUBTFUL for place in places):,} doubtful places"
