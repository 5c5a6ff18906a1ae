"""What the makers of microscopes and scanners put in tags of their own."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from napari_fuzzyseg.image.units import MICROMETRE, is_length, unit_symbol
from napari_fuzzyseg.io.tiff.contents import Stack
from napari_fuzzyseg.io.tiff.statement import (
    Statement,
    in_seconds,
    in_unit,
    positive,
    stated_sizes,
)

_MICROMETRES_PER_METRE = 1e6


def statements(tiff: Any, stack: Stack) -> Iterator[Statement]:
    """Yield what the tags of each maker say, of those that the file has."""
    if tiff.pages.first.description.startswith("Aperio"):  # tifffile may not call an export SVS
        yield _aperio(tiff)
    yield from (read(tiff, stack) for kind, read in _READERS.items() if getattr(tiff, f"is_{kind}"))


def _aperio(tiff: Any) -> Statement:
    found = re.search(r"\|\s*MPP\s*=\s*([^|\s]+)", tiff.pages.first.description)
    size = found and found[1].replace(",", ".")
    return Statement("Aperio description", stated_sizes(size, size))


def _zeiss_lsm(tiff: Any, stack: Stack) -> Statement:
    info = tiff.lsm_metadata
    x, y, z = (info[f"VoxelSize{letter}"] for letter in "XYZ")
    return Statement(
        "LSM tags",
        stated_sizes(x, y, z if info["DimensionZ"] > 1 else None, _MICROMETRES_PER_METRE),
        channel_names=info.get("ChannelColors", {}).get("ColorNames", ()),
        frame_interval=positive(info.get("TimeIntervall", info.get("TimeInterval"))),
    )


def _metamorph_stack(tiff: Any, stack: Stack) -> Statement:
    tags = tiff.stk_metadata
    unit = unit_symbol(str(tags.get("CalibrationUnits", "")))
    times = np.diff(np.asarray(tags.get("TimeCreated", ()), float))
    interval = positive(np.median(times), 1e-3) if "T" in stack.axes else None
    if not (tags.get("SpatialCalibration", True) and is_length(unit)):
        return Statement("MetaMorph tags", frame_interval=interval)
    depth = in_unit(float(np.median(tags.get("ZDistance", 0))), MICROMETRE, unit)
    sizes = stated_sizes(tags.get("XCalibration"), tags.get("YCalibration"), depth)
    return Statement("MetaMorph tags", sizes, unit, frame_interval=interval)


def _metaseries(tiff: Any, stack: Stack) -> Statement:
    plane = tiff.metaseries_metadata.get("PlaneInfo", {})
    unit = unit_symbol(str(plane.get("spatial-calibration-units", "")))
    if not (plane.get("spatial-calibration-state", True) and is_length(unit)):
        return Statement("MetaSeries description")
    x, y = (plane.get(f"spatial-calibration-{letter}") for letter in "xy")
    return Statement("MetaSeries description", stated_sizes(x, y), unit)


def _micro_manager(tiff: Any, stack: Stack) -> Statement:
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
    plane = tiff.pages.first.tags.valueof("MicroManagerMetadata")
    size = plane.get("PixelSizeUm") if isinstance(plane, dict) else None
    size = positive(size) or summary.get("PixelSize_um")
    return Statement(
        "Micro-Manager metadata",
        stated_sizes(size, size, summary.get("z-step_um")),
        channel_names=summary.get("ChNames", ()),
        frame_interval=in_seconds(summary.get("Interval_ms"), "ms"),
    )


def _olympus_fluoview(tiff: Any, stack: Stack) -> Statement:
    steps = {  # each dimension has a name, a length, an origin, a step and a unit
        str(name).upper(): (step, str(unit))
        for name, _, _, step, unit in tiff.fluoview_metadata["Dimensions"]
    }
    lengths = {
        name: in_unit(step, unit, MICROMETRE)
        for name, (step, unit) in steps.items()
        if name in ("X", "Y", "Z") and is_length(unit_symbol(unit))
    }
    sizes = stated_sizes(lengths.get("X"), lengths.get("Y"), lengths.get("Z"))
    return Statement("FluoView tags", sizes, frame_interval=in_seconds(*steps.get("T", (0, ""))))


def _olympus_sis(tiff: Any, stack: Stack) -> Statement:
    x, y = ((tiff.sis_metadata or {}).get(f"pixelsize{letter}") for letter in "xy")
    is_set = x != 1  # a metre stands for no calibration
    return Statement("SIS tags", stated_sizes(x, y, None, _MICROMETRES_PER_METRE) if is_set else {})


def _fei(tiff: Any, stack: Stack) -> Statement:
    scan = tiff.fei_metadata.get("Scan", {})
    x, y = scan.get("PixelWidth"), scan.get("PixelHeight")
    return Statement("FEI tags", stated_sizes(x, y, None, _MICROMETRES_PER_METRE))


def _zeiss_sem(tiff: Any, stack: Stack) -> Statement:
    entry = tiff.sem_metadata.get("ap_image_pixel_size") or tiff.sem_metadata.get("ap_pixel_size")
    if not entry or len(entry) != 3:  # a title, a value and a unit
        return Statement("Zeiss SEM tags")
    return Statement("Zeiss SEM tags", stated_sizes(entry[1], entry[1]), unit_symbol(entry[2]))


def _akoya(tiff: Any, stack: Stack) -> Statement:
    """Read the channels' names. The pixel size is in the ordinary tags."""
    found = (re.search("<Name>(.*?)</Name>", page.aspage().description) for page in stack.pages)
    return Statement("QPTIFF description", channel_names=[name[1] for name in found if name])


_READERS: dict[str, Callable[[Any, Stack], Statement]] = {
    "lsm": _zeiss_lsm,
    "stk": _metamorph_stack,
    "metaseries": _metaseries,
    "micromanager": _micro_manager,
    "fluoview": _olympus_fluoview,
    "sis": _olympus_sis,
    "fei": _fei,
    "sem": _zeiss_sem,
    "qpi": _akoya,
}
