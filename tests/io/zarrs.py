"""Writes OME-Zarr inputs, and reads outputs with napari's own plugin."""

import zarr
from napari_ome_zarr import napari_get_reader

from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.ome_zarr.writing import segment_to_zarr

TYPES = {"t": "time", "c": "channel"}


def write_ome_zarr(path, data, axes, *, chunks, scale, translation=None, version="0.5", **more):
    """`more` may hold `units` by axis, `shared` transformations, `omero` and blank `levels`."""
    units = dict.fromkeys("zyx", "micrometer") | more.get("units", {})
    transforms = [{"type": "scale", "scale": scale}]
    if translation:
        transforms.append({"type": "translation", "translation": translation})
    multiscale = {
        "axes": [
            {"name": a, "type": TYPES.get(a, "space")} | ({"unit": units[a]} if a in units else {})
            for a in axes
        ],
        "datasets": [{"path": "s0", "coordinateTransformations": transforms}],
    }
    levels = {f"s{n}": shape for n, shape in enumerate(more.get("levels", ()), 1)}
    for name, shape in levels.items():
        coarse = [step * n / m for step, n, m in zip(scale, data.shape, shape, strict=True)]
        moves = [{"type": "scale", "scale": coarse}, *transforms[1:]]
        multiscale["datasets"].append({"path": name, "coordinateTransformations": moves})
    if "shared" in more:
        multiscale["coordinateTransformations"] = more["shared"]
    content = {"multiscales": [multiscale]} | ({"omero": more["omero"]} if "omero" in more else {})
    if version == "0.4":
        multiscale["version"] = version
        group = zarr.create_group(path, zarr_format=2, attributes=content)
    else:
        group = zarr.create_group(path, attributes={"ome": {"version": version} | content})
    group.create_array("s0", data=data, chunks=chunks)
    for name, shape in levels.items():
        group.create_array(name, shape=shape, dtype=data.dtype)
    return path


def layer_data(path):
    """The levels, keywords and layer type that napari-ome-zarr gives to napari."""
    [layer] = napari_get_reader(str(path))()
    return layer


def opened(viewer, path):
    """The layers that napari-ome-zarr adds. Its versions differ in who splits the channels."""
    before = len(viewer.layers)
    for levels, keywords, kind in napari_get_reader(str(path))():
        getattr(viewer, f"add_{kind}")(levels, **keywords)
    return list(viewer.layers)[before:]


def stream_labels(image, model, path, memberships=None):
    """Segment tile by tile into OME-Zarr, as a folder run does, and return the table."""
    return segment_to_zarr(run.by_tiles(Image.of(image), Recipe.of(model)), path, memberships)[0]
