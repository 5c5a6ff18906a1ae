"""The choice of layers, of what the labels stand for, and an editable copy of read-only ones."""

import math
from copy import deepcopy
from functools import partial

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.pieces import numbered_mask
from napari_fuzzyseg.engine.memory import free_bytes
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.annotate.controller import Controller, is_read_only
from napari_fuzzyseg.widgets.inputs.layer_image import as_dask, levels_of
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import Choice, Column, Fold, Form, Text
from napari_fuzzyseg.widgets.parts.runner import Runner

_WORKING_BYTES = 4  # for each pixel of a copy, beside its own


class LayerPanel(Column):
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.kind = Choice(
            choices=[("objects", True), ("classes", False)],
            label="The labels are",
            tooltip="Objects have a number each. A class has one number for all its regions.",
        )
        self.fold = Fold("Layers", "What is corrected.", [controller.picker, Form([self.kind])])
        self.fold.set_open(True)
        self.obstacle = Text()
        self.copier = Runner("Read the labels into memory, as a new layer.")
        self.copier.run_button.text = "Make an editable copy"
        super().__init__([self.fold, self.obstacle, self.copier])
        for choice in self.native.findChildren(QComboBox):  # it would take the tools' keys
            choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.kind.changed.connect(self._on_kind_chosen)
        self.copier.run_button.clicked.connect(self._copy)
        controller.opened.connect(self._on_opened)

    def _on_opened(self) -> None:
        controller, layer = self._controller, self._controller.picker.layer.value
        controller.picker.inputs.only_label.visible = controller.picker.inputs.level.visible = False
        self.obstacle.say(controller.obstacle)
        self.copier.visible = layer is not None and is_read_only(layer)
        self.kind.enabled = controller.target is not None
        if controller.target is not None:
            self.kind.value = controller.target.has_objects

    def _on_kind_chosen(self, objects: bool) -> None:
        controller = self._controller
        if controller.target is None or controller.target.has_objects == objects:
            return
        controller.treat_as(objects=objects)
        if objects and (target := controller.target) is not None:
            pieces = numbered_mask(target.editor.labels, target.editor.image.label_frame_axis)
            if pieces is not None:
                target.editor.start_from(pieces)
                controller.say("Each piece of the mask has a number now. Ctrl+Z takes it back.")

    def _copy(self) -> None:
        layer = self._controller.picker.layer.value
        data = levels_of(layer)[0]
        with self.copier.reporting_errors():
            needed = math.prod(data.shape) * (data.dtype.itemsize + _WORKING_BYTES)
            if needed > free_bytes():
                raise InputError(
                    f"Correcting these labels takes about {needed / 1e9:.1f} GB, which is more "
                    "than is free. Crop the image, or segment a coarser level."
                )
            self.copier.start(lambda: np.array(as_dask(data)), partial(self._add_copy, layer))

    def _add_copy(self, original: Labels, data: Array) -> None:
        metadata = dict(original.metadata)
        if METADATA_KEY in metadata:
            metadata[METADATA_KEY] = deepcopy(metadata[METADATA_KEY])
        copy = self._controller.viewer.add_labels(
            data,
            name=f"{original.name} corrected",
            metadata=metadata,
            features=original.features.copy(),
            colormap=original.colormap,
            opacity=original.opacity,
            **LayerTransform.of(original).layer_kwargs(),
        )
        original.visible = False
        self._controller.picker.pick(copy)
        self._controller.flush()
