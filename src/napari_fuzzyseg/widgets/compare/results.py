"""The table of a comparison, the switch for its tiles, and what can be done with it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from magicgui.widgets import PushButton
from napari.viewer import Viewer
from psygnal import Signal
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.consensus import Region
from napari_fuzzyseg.comparison.entries import Entry
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.compare import tile_contents
from napari_fuzzyseg.widgets.compare.grid import TileGrid
from napari_fuzzyseg.widgets.compare.score_table import PerClassTable, ScoreTable, summary
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.palette import LABEL_OPACITY, class_colormap, glow
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import Choice, Column, Row, Text, button
from napari_fuzzyseg.widgets.parts.runner import Runner

_FORMATS = {"Report (*.html)": ".html", "Figure (*.png)": ".png", "Table (*.csv)": ".csv"}


class ComparisonResults(Column):
    """Hidden until there is a comparison. `chosen` gives the method of "Use this"."""

    chosen = Signal(object)

    def __init__(self, viewer: Viewer, runner: Runner) -> None:
        self._viewer, self._runner = viewer, runner
        self.comparison: Comparison | None = None
        self.source: Selection | None = None
        self._next_region = 0
        self.mode = Choice(
            choices=[(f"Show {mode}", mode) for mode in tile_contents.MODES],
            tooltip="What all the tiles show. In maps, clear is 0 and yellow is 1.",
        )
        self.number = Choice(
            choices=self._classes, visible=False, tooltip="The class whose membership is shown."
        )
        self.table = ScoreTable()
        self.per_class = PerClassTable()
        self.note = Text()
        self.use_button = self._button(
            "Use this", "Open the chosen row's method with these parameters.", self._use
        )
        self.leave_button = self._button(
            "Leave", "Switch between the tiles and your own layers and view.", self._toggle
        )
        self.next_button = self._button(
            "Next difference", "Go to the next largest region where the methods differ.", self._step
        )
        self.fit_button = button("Fit", "Show the whole image in each tile.", self._fit)
        self.consensus_button = self._button(
            "Edit consensus", "Add the majority vote as a Labels layer.", self._add_consensus
        )
        self.disagreement_button = self._button(
            "Add disagreement",
            "Add a layer with the share of the methods that differ from the majority.",
            self._add_disagreement,
        )
        self.export_button = self._button(
            "Export…", "Save an HTML report, a PNG figure or a CSV table.", self._ask_export
        )
        super().__init__(
            [
                Row([self.mode, self.number, self.next_button, self.fit_button]),
                self.table,
                self.note,
                self.per_class,
                Row([self.use_button, self.export_button, self.leave_button]),
                Row([self.consensus_button, self.disagreement_button]),
            ],
            visible=False,
        )
        self.grid = TileGrid(viewer, self.native)
        self.grid.toggled.connect(self._on_toggled)
        runner.finished.connect(self._on_finished)
        self.mode.changed.connect(self._on_switched)
        self.number.changed.connect(self._on_switched)
        self.table.row_clicked.connect(self._describe_row)
        viewer.dims.events.ndisplay.connect(self._redraw_if_shown)

    def show_comparison(self, source: Selection, comparison: Comparison) -> None:
        """Show a comparison that may still be growing. Only its start brings the tiles back."""
        self.source, self.comparison, self._next_region = source, comparison, 0
        with self.number.changed.blocked():
            self.number.reset_choices()
        self.table.show_comparison(comparison)
        self.per_class.show_entry(comparison, self.table.selected_row)
        self.note.say(summary(comparison, source.layout.unit or "pixels"))
        self._enable_buttons()
        self.visible = True
        if self.grid.is_shown or not comparison.entries:
            self._draw()

    def forget(self) -> None:
        """Leave the tiles and let go of the comparison."""
        self.grid.forget()
        self.comparison = self.source = None
        self.visible = False

    def export(self, path: Path) -> None:
        """Write a report, figure or table in the worker."""
        source, comparison = self._shown()
        self._runner.start(
            partial(comparison.save, path, title=source.name, palette=class_colormap().map),
            lambda _: self._runner.status.say(f"Saved {path}"),
        )

    def _shown(self) -> tuple[Selection, Comparison]:
        if self.source is None or self.comparison is None:
            raise InputError("There is no comparison yet. Press Run.")
        return self.source, self.comparison

    def _button(self, text: str, tooltip: str, action: Callable[[], object]) -> PushButton:
        def guarded() -> None:
            with self._runner.reporting_errors():
                action()

        return button(text, tooltip, guarded)

    def _enable_buttons(self) -> None:
        """Those that start work must wait, because that would cancel the comparison."""
        has_vote = self.comparison is not None and self.comparison.has_vote
        self.consensus_button.enabled = self.disagreement_button.enabled = has_vote
        self.next_button.enabled = has_vote and not self._runner.busy
        self.export_button.enabled = not self._runner.busy

    def _on_finished(self) -> None:
        """After Cancel, what has finished is the whole comparison."""
        if self.source and self.comparison and self.comparison.pending:
            if self.comparison.entries:
                self.show_comparison(self.source, replace(self.comparison, pending=()))
            else:
                self.forget()
        self._enable_buttons()

    def _draw(self) -> None:
        source, comparison = self._shown()
        style = tile_contents.TileMode(
            self.mode.value, self.number.value, self._viewer.dims.ndisplay == 3
        )
        self.grid.show(source, tile_contents.contents_of(comparison, style))

    def _redraw_if_shown(self) -> None:
        if self.grid.is_shown:
            self._draw()

    def _on_switched(self) -> None:
        self.number.visible = self.mode.value == tile_contents.MEMBERSHIP
        if self.comparison is not None:
            self._draw()

    def _toggle(self) -> None:
        if self.grid.is_shown:
            self.grid.leave()
        else:
            self._draw()

    def _fit(self) -> None:
        self.grid.fit_view()

    def _on_toggled(self) -> None:
        self.leave_button.text = "Leave" if self.grid.is_shown else "Show tiles"

    def _classes(self, _: object) -> list[tuple[str, int]]:
        entries = self.comparison.entries if self.comparison else ()
        numbers = sorted({number for entry in entries for number in entry.numbers.values()})
        return [(f"class {number}", number) for number in numbers or [1]]

    def _describe_row(self, row: int) -> None:
        _, comparison = self._shown()
        self.per_class.show_entry(comparison, row)
        entry, about = comparison.entries[row], comparison.table.iloc[row]
        self.note.say(f"{entry.title}. {entry.error or about.notes}")

    def _use(self) -> None:
        entry = self._chosen_entry()
        if entry.method is None:
            raise InputError(f"{entry.title} is a layer that no method here made. Choose a method.")
        self.chosen.emit(entry.method)

    def _chosen_entry(self) -> Entry:
        _, comparison = self._shown()
        if (row := self.table.selected_row) is not None:
            return comparison.entries[row]
        raise InputError("Click a method's row in the table first.")

    def _step(self) -> None:
        _, comparison = self._shown()
        self._runner.start(lambda: comparison.regions, self._go_to_next)

    def _go_to_next(self, regions: list[Region]) -> None:
        if not regions:
            self.note.say("The methods agree everywhere.")
            return
        if not self.grid.is_shown:
            self._draw()
        index, self._next_region = self._next_region, (self._next_region + 1) % (len(regions) + 1)
        if index == len(regions):
            self.grid.fit_view()
            self.note.say("Those were the largest differences.")
        else:
            self.grid.look_at(regions[index])
            self.note.say(
                f"Difference {index + 1} of {len(regions)}: {regions[index].size:,} pixels."
            )

    def _add_consensus(self) -> None:
        source, comparison = self._shown()
        self.grid.leave()
        self._viewer.add_labels(
            source.transform.place(comparison.consensus.copy()),
            name=f"consensus ({source.title})",
            colormap=class_colormap(None if comparison.vote.of_objects else comparison.background),
            opacity=LABEL_OPACITY,
            metadata={METADATA_KEY: {"source": source.name}},
            **source.transform.layer_kwargs(),
        )

    def _add_disagreement(self) -> None:
        source, comparison = self._shown()
        self.grid.leave()
        self._viewer.add_image(
            source.transform.place(comparison.disagreement),
            name=f"disagreement ({source.title})",
            metadata={METADATA_KEY: {"source": source.name}},
            rgb=False,
            colormap=glow(),
            contrast_limits=(0, 1),
            **source.transform.layer_kwargs(),
        )

    def _ask_export(self) -> None:
        dialog = QFileDialog(
            self.native, "Export the comparison", "comparison", ";;".join(_FORMATS)
        )
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(".html")
        dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(_FORMATS[kind]))
        if dialog.exec():
            self.export(Path(dialog.selectedFiles()[0]))
        dialog.deleteLater()
