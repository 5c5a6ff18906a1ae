"""A widget's own layers, which a rerun updates unless the user has made them theirs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.viewer import Viewer

from napari_fuzzyseg.widgets.layers.features import (
    features_can_follow,
    name_classes,
    typed_features,
    watch_features,
)
from napari_fuzzyseg.widgets.layers.lineage import note_inputs
from napari_fuzzyseg.widgets.layers.origins import Origin, holds, origins, reviews
from napari_fuzzyseg.widgets.method.layer_specs import (
    LABELS,
    LayerSpec,
    layer_metadata,
    layer_name,
    layer_specs,
)
from napari_fuzzyseg.widgets.method.segmentation import Segmentation

_OUTLINE_WIDTH = 2


@dataclass(eq=False)
class _Owned:
    layer: Layer
    spec: LayerSpec
    name: str = ""
    data: Any = None

    def is_edited(self) -> bool:
        if (
            self.layer.name != self.name
            or self.layer.data is not self.data
            or self.layer in reviews
        ):
            return True
        paintable = isinstance(self.layer, Labels) and isinstance(self.data, np.ndarray)
        return paintable and not holds(self.layer, self.spec.data)


class OwnLayers:
    """Shows segmentations. A layer that was painted on or renamed is let go, intact."""

    def __init__(self, viewer: Viewer, guides: Callable[[], Sequence[Layer]]) -> None:
        """New layers go under those that `guides` returns, to leave the strokes in sight."""
        self._viewer, self._guides = viewer, guides
        self._owned: dict[str, _Owned] = {}
        self._set_aside: list[Layer] = []
        self._revealed: Collection[str] = (LABELS,)
        self._outlined = False
        viewer.layers.events.removed.connect(self._forget)

    def __getitem__(self, role: str) -> Layer:
        return self._owned[role].layer

    def __contains__(self, role: str) -> bool:
        return role in self._owned

    def get(self, role: str) -> Layer | None:
        return self._owned[role].layer if role in self._owned else None

    def owns(self, layer: Layer) -> bool:
        """Tell whether the next run would overwrite a layer."""
        return any(own.layer is layer and own.name == layer.name for own in self._owned.values())

    def show(self, segmentation: Segmentation, groups: Collection[str]) -> list[str]:
        """Make the layers of these groups show a segmentation, and remove the others.

        Returns the names of the edited layers that were let go.
        """
        edited = [
            role
            for role, own in self._owned.items()
            if own.is_edited() or (role == LABELS and _would_lose_features(own, segmentation))
        ]
        names = [self._owned.pop(role).layer.name for role in edited]
        while self._set_aside:
            self._set_aside.pop().visible = False
        specs = self._prune(segmentation, groups)
        for own in self._owned.values():
            _refill(own, specs[own.spec.role], segmentation)
        self._add_missing(specs, segmentation)
        return names

    def choose(self, segmentation: Segmentation, groups: Collection[str]) -> None:
        """Add and remove layers of the segmentation on show, leaving the rest as they are."""
        self._add_missing(self._prune(segmentation, groups), segmentation)

    def rename_classes(self, segmentation: Segmentation) -> None:
        """Pass on the class names of the segmentation on show. No pixel is touched."""
        for own in self._owned.values():
            _annotate(own, segmentation)

    def reveal(self, roles: Collection[str], *, outlined: bool = False) -> None:
        """Make only the layers of these roles or groups visible. A rerun leaves that as it is."""
        self._revealed, self._outlined = roles, outlined
        for own in self._owned.values():
            self._set_visibility(own)

    def clear(self) -> None:
        """Remove the layers, but for those that the user has made theirs."""
        for role in list(self._owned):
            self._remove(role)

    def release(self) -> None:
        """Let all the layers go. They stay, and unless edited are hidden by the next result."""
        self._set_aside = [own.layer for own in self._owned.values() if not own.is_edited()]
        self._owned.clear()

    def _prune(self, segmentation: Segmentation, groups: Collection[str]) -> dict[str, LayerSpec]:
        """Remove the layers that have no place in a segmentation, and return those that do."""
        specs = {spec.role: spec for spec in layer_specs(segmentation) if spec.group in groups}
        for role, own in list(self._owned.items()):
            if role not in specs or not _fits(own, specs[role], segmentation):
                self._remove(role)
        return specs

    def _remove(self, role: str) -> None:
        own = self._owned.pop(role)
        if not own.is_edited() and typed_features(own.layer) is None:
            self._viewer.layers.remove(own.layer)

    def _add_missing(self, specs: dict[str, LayerSpec], segmentation: Segmentation) -> None:
        layers, guides = self._viewer.layers, self._guides()
        selected = list(layers.selection)
        editing = any(layer.mode != "pan_zoom" or layer in guides for layer in selected)
        image_top = max(map(layers.index, segmentation.source.layers))
        position = min(
            (at for at in map(layers.index, guides) if at > image_top), default=len(layers)
        )
        for role, spec in specs.items():
            if role not in self._owned:
                self._owned[role] = own = _Owned(_new_layer(spec, segmentation), spec)
                own.name = own.layer.name
                layers.insert(position, own.layer)
                _describe(own, segmentation)
                self._set_visibility(own)
                selected = [own.layer] if role == LABELS and not editing else selected
            position = layers.index(self._owned[role].layer)
        if list(layers.selection) != selected:
            layers.selection = selected

    def _set_visibility(self, own: _Owned) -> None:
        layer, spec = own.layer, own.spec
        if spec.role == LABELS and bool(layer.contour) != self._outlined:
            layer.contour = _OUTLINE_WIDTH * self._outlined
        if layer.visible != (wanted := spec.role in self._revealed or spec.group in self._revealed):
            layer.visible = wanted

    def _forget(self, event: Any) -> None:
        self._owned = {r: own for r, own in self._owned.items() if own.layer is not event.value}
        self._set_aside = [layer for layer in self._set_aside if layer is not event.value]


def _would_lose_features(own: _Owned, segmentation: Segmentation) -> bool:
    labels = segmentation.transform.place(segmentation.result.labels)
    return not features_can_follow(own.layer, labels)


def _fits(own: _Owned, spec: LayerSpec, segmentation: Segmentation) -> bool:
    """Tell whether a layer can take new data: napari fixes these when it makes one."""
    is_pyramid = isinstance(spec.data, list)
    return own.layer.multiscale == is_pyramid and own.layer.ndim == len(
        segmentation.transform.scale
    )


def _layer_data(spec: LayerSpec) -> Any:
    """Labels are copied, so that painting leaves the result as it was and can be noticed."""
    paintable = spec.kind is Labels and isinstance(spec.data, np.ndarray)
    return spec.data.copy() if paintable else spec.data


def _new_layer(spec: LayerSpec, segmentation: Segmentation) -> Layer:
    style = dict(spec.style)
    contour = style.pop("contour", None)
    if spec.kind is Image:
        style |= {"rgb": False, "contrast_limits": spec.updates["contrast_limits"]}
    layer = spec.kind(
        _layer_data(spec),
        name=layer_name(segmentation, spec.role),
        multiscale=isinstance(spec.data, list),
        metadata=layer_metadata(segmentation),
        visible=False,
        **style,
        **segmentation.transform.layer_kwargs(),
    )
    if contour:
        layer.contour = contour
    return layer


def _refill(own: _Owned, spec: LayerSpec, segmentation: Segmentation) -> None:
    layer = own.layer
    if isinstance(layer, Labels):
        layer.editable = False  # clears the undo history, which belongs to the old data
    layer.data = _layer_data(spec)
    for name, value in segmentation.transform.layer_kwargs().items():
        present = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if name == "shear" and np.ndim(present) == 1:
            value = value[np.triu_indices(layer.ndim, 1)]
        if not np.array_equal(present, value):
            setattr(layer, name, value)
    if spec.clear != own.spec.clear:
        layer.colormap = spec.style["colormap"]
    if spec.updates != own.spec.updates:
        for name, value in spec.updates.items():
            setattr(layer, name, value)
    if not layer.name.startswith(name := layer_name(segmentation, spec.role)):
        layer.name = name
    own.spec = spec
    _describe(own, segmentation)


def _annotate(own: _Owned, segmentation: Segmentation) -> None:
    own.layer.metadata = own.layer.metadata | layer_metadata(segmentation)
    note_inputs(own.layer, segmentation.source.inputs if own.spec.role == LABELS else None)
    if own.spec.role == LABELS:
        name_classes(own.layer, segmentation.result.model.class_names)


def _describe(own: _Owned, segmentation: Segmentation) -> None:
    layer = own.layer
    own.name, own.data = layer.name, layer.data
    _annotate(own, segmentation)
    if isinstance(layer, Labels):
        layer.editable = not segmentation.lazy_levels
        watch_features(layer)
    origins.pop(layer, None)
    if own.spec.role == LABELS and segmentation.window is None and not segmentation.lazy_levels:
        origins[layer] = Origin(segmentation.result, segmentation.scribbles, own.spec.data)
