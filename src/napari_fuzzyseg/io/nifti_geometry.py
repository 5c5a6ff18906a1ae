"""The geometry in a NIfTI header, which states it up to three times: pixdim, qform and sform."""

import math
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.geometry import step_lengths, with_spacing
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import MICROMETRE, convert, is_length
from napari_fuzzyseg.io.voxel_order import file_affine, file_lengths, image_affine, label_layout

_FIELDS = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_LENGTH_BITS, _TIME_BITS = 0o7, 0o70  # of xyzt_units
_UNITS = {1: "m", 2: "mm", 3: MICROMETRE}
_SECONDS = {8: 1.0, 16: 1e-3, 24: 1e-6}
_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_STAGE = b"stage coordinates"  # as the description, since no field says that it is no patient
_FLOAT32_ERROR = 1e-5
_SAME_SIZE = 0.01
_USUAL_MM = (0.02, 30)  # from micro-CT to the thickest slices


def read(header: Any) -> dict[str, Any]:
    """Return the geometry as keywords of `Image`."""
    lengths, zooms = header.get_data_shape(), _decimals(header["pixdim"][1:4])
    stated, notes = _stated_affine(header)
    zooms_affine = np.diag([*np.where(zooms > 0, zooms, 1), 1])
    affine = image_affine(zooms_affine if stated is None else _RAS_TO_LPS @ stated, lengths)
    sizes = np.array(step_lengths(image_affine(zooms_affine, lengths)))
    steps = np.array(step_lengths(affine))
    affine = with_spacing(
        affine, np.where(np.isclose(sizes, steps, _FLOAT32_ERROR, 0), sizes, steps).tolist()
    )
    used = slice(-len(label_layout(lengths[:3])[0]), None)
    if not np.allclose(sizes[used], steps[used], _SAME_SIZE, 0):
        notes.append(
            f"Its affine gives voxels of {_spelt(steps[used])}, and its pixdim "
            f"{_spelt(sizes[used])}. The affine was used."
        )
    placed = "stage" if header["descrip"] == _STAGE else "patient"
    coordinates = "image" if stated is None else placed
    unit = _UNITS.get(int(header["xyzt_units"]) & _LENGTH_BITS)
    if unit is None and (coordinates == "patient" or (stated is None and (steps != 1).any())):
        unit = "mm"
        if stated is None or not _USUAL_MM[0] <= steps[used].min() <= _USUAL_MM[1]:
            notes.append(f"It states no unit for its voxels of {_spelt(steps[used])}: mm was used.")
    return {
        "affine": affine,
        "coordinates": coordinates,
        "unit": unit,
        "frame_interval": _frame_interval(header),
        "notes": notes,
    }


def still_describes(header: Any, image: Image) -> bool:
    """Tell whether an image is where it was read, so that both its transforms can be copied."""
    import nibabel

    if not isinstance(header, nibabel.Nifti1Header):
        return False
    stated = read(header)
    return (
        label_layout(header.get_data_shape()[:4])[1] == image.label_shape
        and all(stated[name] == getattr(image, name) for name in ("unit", "frame_interval"))
        and np.allclose(stated["affine"], image.affine, atol=0)
    )


def new_header(image: Image) -> Any:
    """Return a header with an image's geometry, in the nearest unit that NIfTI has."""
    import nibabel

    lengths, affine, unit = file_lengths(image), file_affine(image), image.unit
    is_long = max(lengths) > np.iinfo(np.int16).max
    header = nibabel.Nifti2Header() if is_long else nibabel.Nifti1Header()
    header.set_data_shape(lengths)
    if unit and is_length(unit):
        new_unit = MICROMETRE if convert(1, unit, "mm") < 1 else "m" if unit == "m" else "mm"
        affine[:3] *= convert(1, unit, new_unit)
        header["xyzt_units"] = next(code for code, each in _UNITS.items() if each == new_unit)
    if image.coordinates == "image":
        header["pixdim"][1:4] = step_lengths(affine)
    else:
        header.set_qform(_RAS_TO_LPS @ affine, "aligned")
        header.set_sform(_RAS_TO_LPS @ affine, "aligned")
    if image.coordinates == "stage":
        header["descrip"] = _STAGE
    if image.frame_axis is not None and image.frame_interval:
        header["pixdim"][4] = image.frame_interval
        header.set_xyzt_units(header.get_xyzt_units()[0], "sec")
    return header


def copy(source: Any, header: Any) -> None:
    """Copy the geometry alone: other fields describe intensities, or the patient."""
    for name in _FIELDS:
        header[name] = source[name]
    if source["descrip"] == _STAGE:
        header["descrip"] = _STAGE


def _stated_affine(header: Any) -> tuple[Array | None, list[str]]:
    """Return the sform, or else the qform, and what there is to say about them."""
    sform = header.get_sform(coded=True)[0]
    if sform is not None and not (np.isfinite(sform).all() and np.linalg.det(sform)):
        return header.get_qform(coded=True)[0], ["Its sform is degenerate, and was ignored."]
    if sform is None:
        return header.get_qform(coded=True)[0], []
    if not header["qform_code"] or _qform_agrees(header, sform):
        return sform, []
    return sform, ["Its qform and sform place it differently. The sform was used."]


def _qform_agrees(header: Any, sform: Array) -> bool:
    """Compare directions and origins. A qform holds no shear, and its sizes are those of pixdim."""
    import nibabel

    expected = header.copy()
    expected.set_qform(sform)
    expected["pixdim"][1:4] = header["pixdim"][1:4]
    try:
        difference = np.abs(header.get_qform() - expected.get_qform())[:3]
    except (ValueError, nibabel.spatialimages.HeaderDataError):  # it is no rotation
        return False
    step = max(step_lengths(sform))
    return bool((difference <= step * np.array([0.01, 0.01, 0.01, 0.1])).all())


def _frame_interval(header: Any) -> float | None:
    seconds = _SECONDS.get(int(header["xyzt_units"]) & _TIME_BITS, 0)
    interval = float(_decimals(header["pixdim"][4:5])[0]) * seconds
    return interval if interval > 0 and math.prod(header.get_data_shape()[3:4]) > 1 else None


def _decimals(values: Array) -> Array:
    """The header holds float32, whose shortest spelling is what the scanner meant."""
    return np.array([float(str(value)) for value in values])


def _spelt(sizes: Array) -> str:
    return " × ".join(f"{size:g}" for size in sizes)
