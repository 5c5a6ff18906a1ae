"""Everything under Run: the result's layers, its table and plot, and Keep."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from magicgui.widgets import CheckBox, Label
from napari.layers import Labels, Layer
from napari.viewer import Viewer
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.naming import title_among
from napari_fuzzyseg.widgets.layers.origins import origins
from napari_fuzzyseg.widgets.layers.palette import class_colormap
from napari_fuzzyseg.widgets.method.layer_specs import (
    LABELS,
    MEMBERSHIPS,
    UNCERTAINTY,
    groups_of,
    membership_role,
)
from napari_fuzzyseg.widgets.method.own_layers import OwnLayers
from napari_fuzzyseg.widgets.method.segmentation import Segmentation
from napari_fuzzyseg.widgets.method.summary import COLUMN_HELP
from napari_fuzzyseg.widgets.parts.controls import Choice, Column, Fold, Row, Text, button
from napari_fuzzyseg.widgets.parts.plot import Plot
from napari_fuzzyseg.widgets.parts.table import Table, as_text

OUTLINES = "outlines"
_PLOT_DELAY_MS = 300


class ResultPanel(Column):
    """Shows the latest segmentation. `kept` fires when Keep has set its layers aside.

    A preview of a part has layers of its own, over those of the last `whole` result.
    `layer_boxes`, the checkboxes that choose the layers, is for the dock to place.
    """

    kept = Signal()

    def __init__(
        self, viewer: Viewer, method_type: type[Method], guides: Callable[[], Sequence[Layer]]
    ) -> None:
        self.segmentation: Segmentation | None = None
        self.whole: Segmentation | None = None
        self._whole_layers, self._preview_layers = (
            OwnLayers(viewer, guides),
            OwnLayers(viewer, guides),
        )
        unticked = (MEMBERSHIPS, UNCERTAINTY) if method_type.finds_objects else ()
        self.boxes = {
            group: CheckBox(text=group, value=group not in unticked, tooltip=f"Add the {group}.")
            for group in groups_of(method_type)
        }
        self.layer_boxes = Fold("Layers", "Choose the layers to add.", list(self.boxes.values()))
        self.layer_boxes.visible = len(self.boxes) > 1
        self.headline = Text()
        self.view = Choice(choices=self._views, tooltip="Which of the result's layers to show.")
        self.keep_button = button(
            "Keep", "Set this result aside for comparison. The next run adds new layers.", self.keep
        )
        self.table = Table("The classes or objects that were found.")
        self.plot = Plot(viewer, "How the method came to this result.")
        row = Row([Label(value="Show"), self.view, self.keep_button])
        super().__init__([self.headline, row, self.table, self.plot], visible=False)
        # Redrawing the plot takes as long as a preview, so it waits until the changes pause.
        self._plot_timer = QTimer(self.native)
        self._plot_timer.setSingleShot(True)
        self._plot_timer.timeout.connect(self._draw_plot)
        for box in self.boxes.values():
            box.changed.connect(self._on_box_toggled)
        self.view.changed.connect(self._reveal)
        self.table.row_clicked.connect(self._on_row_clicked)
        viewer.layers.events.removed.connect(self._on_layer_removed)

    @property
    def layers(self) -> OwnLayers:
        """The layers of the segmentation on show."""
        return self._whole_layers if self.segmentation is self.whole else self._preview_layers

    def labels_layer(self) -> Labels | None:
        """Return the layer of the labels on show, if there is one."""
        return self.layers.get(LABELS)

    def owns(self, layer: Layer) -> bool:
        """Tell whether the next run or preview would overwrite a layer."""
        return self._whole_layers.owns(layer) or self._preview_layers.owns(layer)

    def present(self, segmentation: Segmentation) -> None:
        """Show a segmentation in the layers, the table and the plot."""
        if self.whole and self.whole.source.layer is not segmentation.source.layer:
            self._whole_layers.release()  # another image's result is not this one's to overwrite
            self.whole = None
        self.segmentation = segmentation
        if segmentation.window is None:
            self.whole = segmentation
            self._preview_layers.clear()
        self._describe(segmentation, self.layers.show(segmentation, self._ticked()))

    def rename_classes(self, names: Mapping[int, str]) -> None:
        """Give the results' classes other names, in the layers and the table."""
        if self.segmentation is None:
            return
        is_whole = self.segmentation is self.whole
        if self.whole is not None:
            self.whole = self.whole.named(names)
            self._whole_layers.rename_classes(self.whole)
        self.segmentation = (
            self.whole if self.whole and is_whole else self.segmentation.named(names)
        )
        self._preview_layers.rename_classes(self.segmentation)
        self._describe(self.segmentation, [])

    def end_preview(self) -> None:
        """Go back to the last whole result, if there is one under a preview."""
        if self.whole and self.segmentation is not self.whole:
            self._preview_layers.clear()
            self.segmentation = self.whole
            self._describe(self.whole, [])

    def _describe(self, segmentation: Segmentation, edited: Sequence[str]) -> None:
        result = segmentation.result
        notes = [f"Your edits are safe in “{name}”." for name in edited]
        lines = [_headline(segmentation), result.model.finding, *result.notes, *notes]
        self.headline.say("\n".join(filter(None, lines)))
        color_of = class_colormap(segmentation.background).map
        colors = [] if result.method.finds_objects else [*map(color_of, result.classes)]
        table = segmentation.summary.table_with(result.model.class_names)
        self.table.show_frame(table, colors=colors, tooltips=COLUMN_HELP)
        if result.model.chart is None or self.plot.chart is None:
            self._draw_plot()
        elif result.model.chart is not self.plot.chart:
            self._plot_timer.start(_PLOT_DELAY_MS)
        self.keep_button.enabled = segmentation.window is None
        self.visible = True

    def keep(self) -> None:
        """Set the layers aside, with the labels named after their parameters."""
        if self.segmentation is None:
            return
        if LABELS in self.layers:
            labels = self.layers[LABELS]
            if labels in origins:
                origins[labels] = replace(origins[labels], kept=True)
            if self.layers.owns(labels):
                method, source = self.segmentation.result.method, self.segmentation.source
                labels.name = f"{title_among(method, [type(method)()])} ({source.title})"
            self.headline.say(f"Kept as “{labels.name}”.")
        self.layers.release()
        self.keep_button.enabled = False
        self.kept.emit()

    def _ticked(self) -> list[str]:
        return [group for group, box in self.boxes.items() if box.value]

    def _views(self, _: Any) -> list[str]:
        ticked = self._ticked()
        return [LABELS, OUTLINES, *ticked[1:]] if LABELS in ticked else ticked

    def _reveal(self) -> None:
        outlined = self.view.value == OUTLINES
        for layers in (self._whole_layers, self._preview_layers):
            layers.reveal([LABELS if outlined else self.view.value], outlined=outlined)

    def _draw_plot(self) -> None:
        self.plot.draw(self.segmentation.result.model.chart if self.segmentation else None)

    def _on_box_toggled(self) -> None:
        if self.segmentation is not None:
            self.layers.choose(self.segmentation, self._ticked())
        self.view.reset_choices()
        self._reveal()

    def _on_row_clicked(self, row: int) -> None:
        if self.segmentation is None or self.segmentation.result.method.finds_objects:
            return
        if (role := membership_role(self.segmentation.result, row)) in self.layers:
            self.view.value = MEMBERSHIPS
            self.layers.reveal([role])

    def _on_layer_removed(self, event: Any) -> None:
        if self.whole is not None and event.value in self.whole.source.layers:
            self._whole_layers.release()
            self.whole = None
        if self.segmentation is not None and event.value in self.segmentation.source.layers:
            self.segmentation, self.visible = None, False


def _headline(segmentation: Segmentation) -> str:
    found = segmentation.summary.headline
    if segmentation.lazy_levels:
        return f"{found} in view. The layers compute whatever you look at."
    if segmentation.window is not None:
        return f"Preview of the part in view: {found}. Press Run for the whole image."
    return f"{found} in {as_text(round(segmentation.seconds, 3))} s"
