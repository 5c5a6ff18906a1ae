"""Writes the Python that reproduces a widget's result from the viewer's layers."""

from pprint import pformat

from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import recipe_to_dict
from napari_fuzzyseg.methods.naming import call_of
from napari_fuzzyseg.widgets.overlay import Overlay
from napari_fuzzyseg.widgets.selection import Selection

_HEADER = "# Paste this into napari's console. Elsewhere, load the arrays from files instead."


def script_for(source: Selection, recipe: Recipe, *, lazy: bool) -> str:
    """Return a script that leaves the segmentation in `result`."""
    imports, body = [], ["layers = napari.current_viewer().layers"]
    body.append(f"image = {_image_code(source, lazy)}")
    body.append(f"image = fs.Image(image, {source.layout.axes!r}, spacing={source.layout.spacing})")
    keywords = []
    for name, overlay in (("mask", source.mask), ("scribbles", source.scribbles)):
        if overlay is not None:
            body.append(f"{name} = {_overlay_code(overlay)}")
            keywords.append(f"{name}={name}")
            if overlay.resized:
                imports.append("from napari_fuzzyseg.widgets.overlay import resized")
    if source.markers is not None:
        body.append(f"points = np.array({source.markers.tolist()})")
        body.append(f"markers = np.zeros({source.layout.label_shape}, np.uint32)")
        body.append("markers[tuple(points.T)] = np.arange(1, len(points) + 1)")
        keywords.append("scribbles=markers")
    if recipe.model:
        imports.append("from napari_fuzzyseg.io.recipes import recipe_from_dict")
        data = pformat(recipe_to_dict(recipe), compact=True, sort_dicts=False)
        body.append(f"method = recipe_from_dict({data}).model")
    else:
        body.append(f"method = fs.{call_of(recipe.method)}")
    body.append(f"result = fs.segment({', '.join(['image', 'method', *keywords])})")
    libraries = ["import dask.array as da"] * lazy + ["import napari", "import numpy as np"]
    head = [_HEADER, *libraries, "", "import napari_fuzzyseg as fs", *sorted(set(imports)), ""]
    return "\n".join([*head, *body, ""])


def _image_code(source: Selection, lazy: bool) -> str:
    level = f"[{source.level}]" if source.layer.multiscale else ""
    library = "da" if lazy else "np"
    arrays = [f"{library}.asarray(layers[{name!r}].data{level})" for name in source.names]
    if source.only_label is not None:
        return f"{arrays[0]} {'==' if source.only_label else '!='} {source.only_label}"
    return arrays[0] if len(arrays) == 1 else f"{library}.stack([{', '.join(arrays)}], axis=-1)"


def _overlay_code(overlay: Overlay) -> str:
    code = f"layers[{overlay.name!r}].data"
    if overlay.level is not None:
        code += f"[{overlay.level}]"
    if overlay.channel_axis is not None:
        code = f"np.max({code}, axis={overlay.channel_axis})"
    return f"resized({code}, {overlay.resized})" if overlay.resized else code
