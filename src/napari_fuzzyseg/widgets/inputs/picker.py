"""Picks the image, its axes and level, further channels, the mask, scribbles and seeds."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from magicgui.widgets import SpinBox
from napari.layers import Image, Labels, Layer, Shapes
from napari.viewer import Viewer
from psygnal import Signal

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import CHANNEL_AXES, name_axes
from napari_fuzzyseg.widgets.axes import file_axes, guess_axes
from napari_fuzzyseg.widgets.inputs.layer_image import levels_of
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.seeds import likeliest_seeds
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.inputs.shape_mask import ShapeMask
from napari_fuzzyseg.widgets.layers.ct_windows import WindowChoice
from napari_fuzzyseg.widgets.layers.file_grid import check_slice_order
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.layers.lineage import Inputs, LayerLink, holds_classes
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY, is_original
from napari_fuzzyseg.widgets.layers.viewer_hooks import watch_viewer
from napari_fuzzyseg.widgets.parts.controls import Choice, Form, LayerChoice, LayerList
from napari_fuzzyseg.widgets.parts.names import telling_end
from napari_fuzzyseg.widgets.warm_up.background import warm_up
from napari_fuzzyseg.widgets.warm_up.rehearsals import Rehearsal
from napari_fuzzyseg.widgets.warm_up.stand_in import USUAL, StandIn

COMFORTABLE_PIXELS = 1 << 24
_LIST_HEIGHT = 64
_FEW_CHANNELS = 5


class InputPicker(Form):
    """Shows only the rows that the chosen layer needs. `picked` fires once for each change.

    Parameters
    ----------
    scribbles
        Whether to offer a layer of scribbles.
    seeds
        Whether to ask for a layer of seeds.
    labels_as_image
        Whether a Labels layer, or one of its classes, may be the image.
    most_pixels
        A multiscale layer starts on its finest level that has no more pixels than this.
    offers
        Tells which layers may be chosen at all.
    """

    picked = Signal()

    def __init__(
        self,
        viewer: Viewer,
        *,
        scribbles: bool = True,
        seeds: bool = False,
        labels_as_image: bool = False,
        most_pixels: float = COMFORTABLE_PIXELS,
        offers: Callable[[Layer], bool] = lambda _: True,
    ) -> None:
        self._viewer, self._most_pixels, self.offers = viewer, most_pixels, offers
        self._stand_in: Layer | None = None
        watch_viewer(viewer)
        kinds = (Image, Labels) if labels_as_image else (Image,)

        def overlay_choice(label: str, tooltip: str, *types: type[Layer]) -> LayerChoice:
            def accepts(layer: Layer) -> bool:
                return isinstance(layer, types) and offers(layer)

            return LayerChoice(viewer, accepts, optional=True, label=label, tooltip=tooltip)

        self.image = LayerChoice(
            viewer,
            lambda layer: isinstance(layer, kinds) and offers(layer),
            label="Image",
            tooltip="The layer to segment.",
        )
        self.only_label = _label_box("Class", "Which label of this layer is the foreground.")
        self.level = Choice(
            choices=self._levels, label="Level", tooltip="The resolution to segment at."
        )
        self.channel_axis = Choice(
            choices=self._axes,
            label="Channel axis",
            tooltip="The axis whose entries are the features of one pixel.",
        )
        self.frame_axis = Choice(
            choices=self._axes,
            label="Time axis",
            tooltip="The axis of frames that share their classes but are never treated as depth.",
        )
        self.channels = LayerList(
            viewer,
            self._is_sibling,
            label="More channels",
            tooltip="Click other layers to use them as further channels of the image.",
        )
        self.channels.max_height = _LIST_HEIGHT
        self.mask = overlay_choice(
            "Mask", "Only its labels, or the insides of its shapes, are segmented.", Labels, Shapes
        )
        self.mask_class = _label_box("Its class", "Which class of the mask is segmented.")
        self.scribbles = overlay_choice(
            "Scribbles", "A few strokes per class guide the result.", Labels
        )
        self.seeds = overlay_choice(
            "Seeds", "Numbered objects, such as nuclei. One cell grows from each.", Labels
        )
        self._wants_seeds, self._has_ticked_channels = seeds, False
        self._offered_seeds: Layer | None = None
        self.ct_window = WindowChoice()
        rows = [self.only_label, self.level, self.channel_axis, self.frame_axis, self.channels]
        rows += [self.seeds, self.mask, self.mask_class, self.scribbles]
        super().__init__([self.image, self.ct_window, *rows])
        self.scribbles.visible, self.seeds.visible = scribbles, seeds
        self._select_likeliest_image()
        self._adapt_to_image()
        self._start_on_the_seeds_channel()
        self._adapt_to_mask()
        self.image.changed.connect(self._on_image_changed)
        self.mask.changed.connect(self._adapt_to_mask)
        for control in rows:
            control.changed.connect(self._on_changed)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered, events.renamed):
            event.connect(self.reset_choices)

    @property
    def image_layers(self) -> list[Layer]:
        """The chosen image and its further channels."""
        return [] if self.image.value is None else [self.image.value, *self.channels.value]

    @property
    def layers(self) -> list[Layer]:
        """All the layers that are chosen."""
        overlays = [self.seeds.value, self.mask.value, self.scribbles.value]
        return self.image_layers + [layer for layer in overlays if layer is not None]

    def reset_choices(self, *_: Any) -> None:
        before, image = self.layers, self.image.value
        undecided = image is self._stand_in
        with self.picked.blocked():
            seeds_undecided = self.seeds.value in (None, self._offered_seeds)
            for choice in (self.image, self.seeds, self.mask, self.scribbles):
                choice.reset_choices()
            if undecided or self.image.value is not image:
                self._select_likeliest_image()
            self._list_siblings()
            if seeds_undecided or self.seeds.value is None:
                self._select_likeliest_seeds()
        if self.layers != before:
            self.picked.emit()

    def copy_from(self, other: "InputPicker") -> None:
        """Choose what another picker has chosen, as far as this one offers it."""
        with self.picked.blocked():
            for own, given in zip(self, other, strict=True):
                if own is self.channels:
                    own.value = [layer for layer in given.value if layer in own.choices]
                elif not own.native.isHidden() and (
                    isinstance(own, SpinBox) or given.value in own.choices
                ):
                    own.value = given.value
        self.picked.emit()

    def keep_seeds(self) -> None:
        """Hold on to the chosen seeds, whatever objects are found later."""
        self._offered_seeds = None

    def snapshot(self, level: int | None = None) -> Selection:
        """Note the present choice, at the chosen level or another."""
        if (layer := self.image.value) is None:
            raise InputError("There is no image. Open one, or try File > Open Sample > FuzzySeg.")
        check_slice_order(layer)
        level = self.level.value if level is None else level
        source = Selection.of(self.image_layers, self._named_axes(layer), level)
        images = [each.name for each in self._viewer.layers if is_original(each)]
        return replace(
            source,
            telling_end=telling_end(layer.name, images),
            inputs=self._inputs(source),
            mask=self._mask_on(source),
            scribbles=source.overlay(self.scribbles.value, "layer of scribbles"),
            seeds=source.overlay(self.seeds.value, "layer of seeds"),
            only_label=self.only_label.value if isinstance(layer, Labels) else None,
        )

    def warm_up(self, rehearsals: Sequence[Rehearsal]) -> None:
        """Compile in the background what these need for the chosen image, or for usual ones."""
        stand_ins: Sequence[StandIn] = USUAL
        with suppress(InputError):
            stand_ins = [StandIn.like(self.snapshot().layout)]
        warm_up.request(rehearsals, stand_ins)

    def keep_warm(self, rehearsals: Sequence[Rehearsal]) -> None:
        """Call `warm_up` now, and after each further choice."""
        self.picked.connect(lambda: self.warm_up(rehearsals))
        self.warm_up(rehearsals)

    def _mask_on(self, source: Selection) -> Overlay | ShapeMask | None:
        if isinstance(mask := self.mask.value, Shapes):
            return ShapeMask.of(mask, source.layout)
        overlay = source.overlay(mask, "mask")
        return overlay and replace(overlay, only_label=self.mask_class.value)

    def _inputs(self, source: Selection) -> Inputs:
        is_derived = isinstance(source.layer, Labels) or METADATA_KEY in source.layer.metadata
        used = {
            "input": (source.layer if is_derived else None, self.only_label.value),
            "mask": (self.mask.value, self.mask_class.value),
            "seeds": (self.seeds.value, 0),
        }
        links = {role: LayerLink.to(*each) for role, each in used.items() if each[0] is not None}
        images = () if is_derived else tuple(map(LayerLink.to, source.layers))
        return Inputs(images, source.first.axes, links)

    def _adapt_to_mask(self) -> None:
        """A result of classes covers the whole image, so as a mask it needs one of them."""
        self.mask_class.visible = self.mask.value is not None and holds_classes(self.mask.value)
        with self.mask_class.changed.blocked():
            self.mask_class.value = 0

    def _named_axes(self, layer: Layer) -> str:
        """Name the axes as chosen. Whether channels are colours is for the file to say."""
        rgb, stated = getattr(layer, "rgb", False), file_axes(layer)
        channel_axis = layer.ndim if rgb else self.channel_axis.value
        if channel_axis is not None and stated and stated[channel_axis] in CHANNEL_AXES:
            rgb = stated[channel_axis] == "S"
        return name_axes(layer.data.shape, channel_axis, self.frame_axis.value, rgb)

    def _select_likeliest_image(self) -> None:
        """Choose an image that is no result. Failing that, any layer stands in until one comes."""
        images = [layer for layer in self.image.choices if isinstance(layer, Image)]
        originals = [layer for layer in images if METADATA_KEY not in layer.metadata]
        originals = [layer for layer in originals if layer.visible] or originals
        active = self._viewer.layers.selection.active
        if originals:
            self.image.value = active if active in originals else originals[-1]
        self._stand_in = None if originals else self.image.value

    def _select_likeliest_seeds(self) -> None:
        if self._wants_seeds:
            self.seeds.reset_choices()
            images = [self.image.value, *self.channels.choices]
            self._offered_seeds = likeliest_seeds(self.seeds.choices[1:], images)
            self.seeds.value = self._offered_seeds
            if not self._has_ticked_channels and self._offered_seeds is not None:
                self._has_ticked_channels = True
                self._tick_all_channels()

    def _start_on_the_seeds_channel(self) -> None:
        """Results are named after the first channel, so let that be the nuclei's."""
        own = {} if self.seeds.value is None else self.seeds.value.metadata.get(METADATA_KEY, {})
        if named := [layer for layer in self.channels.value if layer.name == own.get("source")]:
            self.image.value = named[0]
            self._adapt_to_image()

    def _tick_all_channels(self) -> None:
        """Cells show in another channel than their nuclei, so offer the method all of a few."""
        if self._takes_more_channels() and len(self.channels.choices) <= _FEW_CHANNELS:
            self.channels.value = list(self.channels.choices)

    def _on_changed(self) -> None:
        self.channels.visible = self._takes_more_channels()
        if not self._takes_more_channels() and self.channels.value:
            self.channels.value = []
        self.picked.emit()

    def _on_image_changed(self) -> None:
        with self.picked.blocked():
            self._adapt_to_image()
        self.picked.emit()

    def _adapt_to_image(self) -> None:
        layer = self.image.value
        for choice in (self.level, self.channel_axis, self.frame_axis):
            choice.native.clear()
            choice.reset_choices()
        if layer is not None:
            sizes = [math.prod(array.shape[: layer.ndim]) for array in levels_of(layer)]
            self.level.value = min(sum(n > self._most_pixels for n in sizes), len(sizes) - 1)
            self.channel_axis.value, self.frame_axis.value = guess_axes(layer)
        has_axes = layer is not None and layer.ndim > 2
        self.ct_window.follow(layer)
        self.only_label.visible = isinstance(layer, Labels)
        self.level.visible = layer is not None and layer.multiscale
        self.channel_axis.visible = has_axes and not getattr(layer, "rgb", False)
        self.frame_axis.visible = has_axes
        self.channels.value, self._has_ticked_channels = [], False
        self._list_siblings()
        self._select_likeliest_seeds()

    def _list_siblings(self) -> None:
        self.channels.reset_choices()
        self.channels.visible = self._takes_more_channels()

    def _takes_more_channels(self) -> bool:
        return bool(self.channels.choices) and self.channel_axis.value is None

    def _levels(self, _: Any) -> list[tuple[str, int]]:
        if (layer := self.image.value) is None:
            return []
        shapes = [" × ".join(map(str, array.shape[: layer.ndim])) for array in levels_of(layer)]
        return [(f"{level}: {shape}", level) for level, shape in enumerate(shapes)]

    def _axes(self, _: Any) -> list[tuple[str, int | None]]:
        layer, axes = self.image.value, []
        for axis, label in enumerate(layer.axis_labels if layer is not None else ()):
            axes.append((f"axis {label} (length {layer.data.shape[axis]})", axis))
        return [("none", None), *axes]

    def _is_sibling(self, layer: Layer) -> bool:
        image = self.image.value
        return layer is not image and is_original(layer) and _could_be_channels(layer, image)


def _label_box(label: str, tooltip: str) -> SpinBox:
    box = SpinBox(max=2**31 - 1, label=label, tooltip=tooltip)
    box.native.setSpecialValueText("all but 0")
    return box


def _could_be_channels(*layers: Layer) -> bool:
    """Tell whether images have one shape, or pixel sizes by which to bring them to one."""
    if not all(isinstance(layer, Image) and not layer.rgb for layer in layers):
        return False
    one, other = layers
    return one.data.shape == other.data.shape or (
        one.ndim == other.ndim and any(LayerTransform.of(each).has_pixel_size for each in layers)
    )
