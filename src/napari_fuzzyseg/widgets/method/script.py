"""Writes the Python that reproduces a widget's result from the viewer's layers."""

from pprint import pformat

import numpy as np

from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.recipes import recipe_to_dict
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.naming import call_of
from napari_fuzzyseg.steps.step import Step
from napari_fuzzyseg.widgets.inputs.layer_image import LayerImage
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.inputs.shape_mask import ShapeMask, ShapeObjects
from napari_fuzzyseg.widgets.method.layer_chain import LayerChain

_HEADER = "# Paste this into napari's console. Elsewhere, load the arrays from files instead."
_HELPERS = (
    ("align", "napari_fuzzyseg.image.alignment"),
    ("recipe_from_dict", "napari_fuzzyseg.io.recipes"),
)


def script_for(source: Selection, step: Step, *, lazy: bool) -> str:
    """Return a script that leaves the segmentation in `result`."""
    imports, keywords = [], []
    body = _image_code(source, "da" if lazy else "np")
    for name, overlay in source.overlays.items():
        if isinstance(overlay, ShapeMask):
            draw = "numbered" if isinstance(overlay, ShapeObjects) else "filled"
            imports.append(f"from napari_fuzzyseg.widgets.inputs.shape_mask import Prism, {draw}")
            body.append(f"{name} = {draw}({list(overlay.prisms)}, {source.layout.label_shape})")
        else:
            in_memory = isinstance(overlay.layer.array, np.ndarray)
            body.append(f"{name} = {_overlay_code(overlay, 'np' if in_memory else 'da')}")
        keywords.append(f"{name}={name}")
    if source.markers is not None:
        body.append(f"points = np.array({source.markers.tolist()})")
        body.append(f"markers = np.zeros({source.layout.label_shape}, np.uint32)")
        body.append("markers[tuple(points.T)] = np.arange(1, len(points) + 1)")
        keywords.append("scribbles=markers")
    body.append(f"method = {_method_code(step.method) if step.is_plain else _step_code(step)}")
    body.append(f"result = fs.segment({', '.join(['image', 'method', *keywords])})")
    return _script(body, imports)


def script_for_steps(source: Selection, steps: LayerChain, *, lazy: bool) -> str:
    """Return a script that runs the steps on all their channels, and leaves them in `results`."""
    body = [
        *_image_code(source, "da" if lazy else "np"),
        *(f"# {' '.join(note.split())}" for note in steps.notes),
        "steps = [",
        *(f"    {_step_code(step)}," for step in steps.chain),
        "]",
        "results = fs.segment(image, steps)",
        f"result = results[{steps.own!r}]",
    ]
    return _script(body, [])


def _script(body: list[str], imports: list[str]) -> str:
    def is_called(name: str) -> bool:
        return any(f"{name}(" in line for line in body)

    imports += [f"from {module} import {name}" for name, module in _HELPERS if is_called(name)]
    libraries = ["import dask.array as da"] * is_called("da.asarray")
    libraries += ["import napari", "import numpy as np"]
    head = [_HEADER, *libraries, "", "import napari_fuzzyseg as fs", *sorted(set(imports)), ""]
    return "\n".join([*head, "layers = napari.current_viewer().layers", *body, ""])


def _method_code(method: Method | Model) -> str:
    if isinstance(method, Method):
        return f"fs.{call_of(method)}"
    data = pformat(recipe_to_dict(Recipe.of(method)), compact=True, sort_dicts=False)
    return f"recipe_from_dict({data}).model"


def _step_code(step: Step) -> str:
    fields = step.model_dump(exclude={"name", "method"}, exclude_defaults=True)
    others = "".join(f", {key}={value!r}" for key, value in fields.items())
    return f"fs.Step(name={step.name!r}, method={_method_code(step.method)}{others})"


def _image_code(source: Selection, library: str) -> list[str]:
    layout, overlays = source.layout, [*source.overlays.values(), *source.channels]
    placed = any(isinstance(each, Overlay) and _needs_aligning(each) for each in overlays)
    lines = [f"image = {_array_code(source.first, library)}"]
    if source.only_label is not None:
        lines[0] += f" {'==' if source.only_label else '!='} {source.only_label}"
    if any(map(_needs_aligning, source.channels)):
        lines.append(f"grid = {_constructor('image', layout, layout.label_axes, placed=True)}")
    if source.channels:
        channels = ", ".join(_channel_code(channel, library) for channel in source.channels)
        lines.append(f"image = {library}.stack([image, {channels}], axis=-1)")
    return [*lines, f"image = {_constructor('image', layout, layout.axes, placed=placed)}"]


def _channel_code(channel: Overlay, library: str) -> str:
    code = _overlay_code(channel, library)
    return (
        f"align({code}, grid, 'channel', labels=False).data" if _needs_aligning(channel) else code
    )


def _overlay_code(overlay: Overlay, library: str) -> str:
    code, layout = _array_code(overlay.layer, library), overlay.layout
    if (axis := overlay.layer.layout.channel_axis) is not None:
        code += f".max(axis={axis})"
    if overlay.only_label:
        code += f" == {overlay.only_label}"
    return (
        _constructor(code, layout, layout.axes, placed=True) if _needs_aligning(overlay) else code
    )


def _array_code(layer: LayerImage, library: str) -> str:
    level = "" if layer.level is None else f"[{layer.level}]"
    code = f"{library}.asarray(layers[{layer.name!r}].data{level})"
    return code if layer.moves == sorted(layer.moves) else f"{code}.transpose({layer.moves})"


def _constructor(array: str, layout: Image, axes: str, *, placed: bool) -> str:
    geometry = f"affine={layout.affine.tolist()}" if placed else f"spacing={layout.spacing}"
    arguments = [array, repr(axes), geometry, *[f"unit={layout.unit!r}"] * bool(layout.unit)]
    if layout.channel_names and "C" in axes:
        arguments.append(f"channel_names={layout.channel_names}")
    return f"fs.Image({', '.join(arguments)})"


def _needs_aligning(overlay: Overlay) -> bool:
    own, onto = overlay.layout, overlay.onto
    same_place = own.unit == onto.unit and np.allclose(own.affine, onto.affine, 1e-9, 1e-9)
    return not same_place or own.spatial_shape != onto.spatial_shape
