"""Makes another layer, such as an import or a method's result, the open image's labels."""

from functools import partial

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import Qt

from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.folder.image_layers import ImageLayers
from napari_fuzzyseg.widgets.annotate.undo_watch import UndoWatch
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.layers.features import class_names_of, name_classes
from napari_fuzzyseg.widgets.parts.controls import Column, Text, button


class OtherLabels(Column):
    """Shows while a Labels layer that is not saved is selected or chosen."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._undo = controller, UndoWatch(controller)
        self._layers: ImageLayers | None = None
        self.notice = Text()
        self.use_button = button(
            "Use it as this image's labels",
            "It replaces them, in one step that Ctrl+Z takes back.",
            self._use,
        )
        self.use_button.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        super().__init__([self.notice, self.use_button])
        self.visible = False

    def follow(self, layers: ImageLayers | None) -> None:
        """Look for such a layer beside those of the open image."""
        self._layers = layers
        self.visible = (other := self._other()) is not None
        if other is not None:
            self.notice.say(f"“{other.name}” is not saved with this image.")

    def _other(self) -> Labels | None:
        if (layers := self._layers) is None:
            return None
        controller = self._controller
        chosen = controller.viewer.layers.selection.active, controller.picker.layer.value
        others = (each for each in chosen if isinstance(each, Labels) and each not in layers.all)
        return next(others, None)

    def _use(self) -> None:
        controller, layers = self._controller, self._layers
        if layers is None or (other := self._other()) is None:
            return
        controller.open(layers.image, layers.labels)
        if (target := controller.target) is None:
            return
        with controller.saying_refusals():
            source = target.source
            overlay = Overlay.of(other, source.finest, source.layout, "label image")
            change = target.editor.start_from(np.asarray(overlay.aligned().data))
            earlier, names = class_names_of(target.layer), class_names_of(other)
            if names or target.has_objects:  # those of the old objects do not fit the new
                rename = partial(name_classes, target.layer)
                rename(names)
                self._undo.watch(change, partial(rename, earlier), partial(rename, names))
            other.visible = False
            controller.viewer.layers.selection.active = target.layer
            controller.say(f"The labels are now those of “{other.name}”. Ctrl+Z takes it back.")
        self.follow(layers)
