"""The list of a folder's images, each with its state."""

from collections import Counter

import pandas as pd
from qtpy.QtCore import Qt

from napari_fuzzyseg.batch.annotation.worklist import Worklist
from napari_fuzzyseg.batch.review_record import State
from napari_fuzzyseg.widgets.parts.table import Table

_FAILED = "failed"


class ImageList(Table):
    """Marks the open image, and leaves the keyboard to the viewer."""

    def __init__(self) -> None:
        super().__init__("Click an image to open it.", most_rows=5, lists_names=True)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.horizontalHeader().hide()
        self.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._states: list[str] = []

    @property
    def tally(self) -> str:
        counts = Counter(self._states)
        failed = f", {counts[_FAILED]:,} {_FAILED}" * bool(counts[_FAILED])
        return f"{counts[State.DONE]:,} of {len(self._states):,} done{failed}."

    def show_all(self, worklist: Worklist) -> None:
        """Read every state anew, since other windows change them too."""
        entries = worklist.folder.entries
        self._states = [
            _FAILED if index in worklist.failures else entry.state.value
            for index, entry in enumerate(entries)
        ]
        names = [entry.name for entry in entries]
        self.show_frame(pd.DataFrame({"Image": names, "State": self._states}))
        header = self.view.horizontalHeader()  # a long name must not push the state out of sight
        header.setSectionResizeMode(0, header.ResizeMode.Stretch)
        header.setSectionResizeMode(1, header.ResizeMode.ResizeToContents)
        if worklist.current:
            self.view.selectRow(worklist.index)
            self.view.scrollTo(self.view.currentIndex(), self.view.ScrollHint.PositionAtCenter)

    def follow(self, worklist: Worklist) -> None:
        """Show a change in the open image's state."""
        if worklist.current and worklist.current.entry.state != self._states[worklist.index]:
            self.show_all(worklist)
