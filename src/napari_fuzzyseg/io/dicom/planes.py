"""What a DICOM header says about each plane of its file."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.medical_extra import library

Numbers = tuple[float, ...]

_IDENTITY = ("StudyInstanceUID", "SeriesInstanceUID", "ImageType", "EchoNumbers")
_CONTRAST = ("FrameType", "ComplexImageComponent", "ReferencedSegmentNumber")
_TIMES = ("TemporalPositionIndex", "TemporalPositionIdentifier", "TriggerTime", "AcquisitionNumber")
_CENTIMETRES = 3  # as an ultrasound region codes it


@dataclass(frozen=True, slots=True)
class Plane:
    """A file, or one frame of it.

    Attributes
    ----------
    kind
        Equal for the planes of one image. Like `instance`, it is only compared and never shown.
    order
        Sorts the planes that lie in one place by time.
    position, orientation, spacing
        As the header has them, in mm, or empty. The spacing is that of rows, then of columns.
    slice_step, frame_interval
        What a file with no positions says of its frames, in mm and seconds, or 0.
    """

    path: Path
    index: int
    shape: tuple[int, int, int]
    series_number: int
    kind: tuple[object, ...]
    instance: object
    order: Numbers
    position: Numbers
    orientation: Numbers
    spacing: Numbers
    thickness: float
    slice_step: float
    frame_interval: float
    slope: float
    intercept: float
    dose_scaling: float
    is_mosaic: bool
    notes: tuple[str, ...]

    @property
    def is_placed(self) -> bool:
        return len(self.position) == 3 and len(self.orientation) == 6 and any(self.orientation)


def planes_of(path: Path) -> tuple[Plane, ...]:
    """Return a file's planes. A report, a plan or a DICOMDIR has none."""
    status = path.stat()
    return _cached_planes(path, status.st_mtime_ns, status.st_size)


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path.name} is truncated or damaged, or its compression is unknown. Export it again."
    )


@lru_cache(maxsize=1 << 14)
def _cached_planes(path: Path, *version: int) -> tuple[Plane, ...]:
    pydicom = library("pydicom")
    try:
        return _planes(path, pydicom.dcmread(path, defer_size="4 KB", force=True))
    except (InputError, PermissionError):
        raise
    except Exception:  # a library's message may quote the header
        raise damaged(path) from None


def _planes(path: Path, header: Any) -> tuple[Plane, ...]:
    if not any(key in header for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        storage = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
        if not storage or "Image Storage" in storage.name:
            raise damaged(path)
        return ()
    shared = _macros(header.get("SharedFunctionalGroupsSequence") or [])
    shared += [header, *(header.get("DetectorInformationSequence") or [])[:1]]
    if per_frame := header.get("PerFrameFunctionalGroupsSequence"):
        return tuple(
            _plane(path, index, header, _macros([groups]) + shared)
            for index, groups in enumerate(per_frame)
        )
    first, n_frames = _plane(path, 0, header, shared), int(header.get("NumberOfFrames") or 1)
    if n_frames > path.stat().st_size:
        raise damaged(path)
    offsets = _numbers(shared, "GridFrameOffsetVector") or first.slice_step * np.arange(n_frames)
    if not first.is_placed:
        return tuple(replace(first, index=index) for index in range(n_frames))
    normal = np.cross(first.orientation[:3], first.orientation[3:])
    places = first.position + np.outer(np.subtract(offsets, offsets[0]), normal)
    return tuple(replace(first, index=n, position=tuple(places[n])) for n in range(n_frames))


def _macros(groups: Any) -> list[Any]:
    """Return the standard data sets within an enhanced file's functional groups."""
    elements = (each for group in groups for each in group if not each.is_private)
    return [each.value[0] for each in elements if each.VR == "SQ" and each.value]


def _plane(path: Path, index: int, header: Any, sources: list[Any]) -> Plane:
    def number(keyword: str, default: float = 0) -> float:
        return next(iter(_numbers(sources, keyword)), default)

    shape = (int(header.Rows), int(header.Columns), int(number("SamplesPerPixel", 1)))
    spacing, notes = _spacing(header, sources)
    interval = number("FrameTime") or max(_numbers(sources, "FrameTimeVector")[1:2], default=0)
    echo = round(number("EffectiveEchoTime") or number("EchoTime"))
    names = [_raw(sources, keyword) for keyword in (*_IDENTITY, *_CONTRAST)]
    series_number = int(number("SeriesNumber"))
    return Plane(
        path=path,
        index=index,
        shape=shape,
        series_number=series_number,
        kind=(*names, series_number, echo, shape, tuple(round(size, 3) for size in spacing)),
        instance=_raw(sources, "SOPInstanceUID"),
        order=(*map(number, _TIMES), number("InstanceNumber")),
        position=_numbers(sources, "ImagePositionPatient"),
        orientation=_numbers(sources, "ImageOrientationPatient"),
        spacing=spacing,
        thickness=abs(number("SliceThickness")),
        slice_step=0 if interval else number("SpacingBetweenSlices"),
        frame_interval=interval / 1000,
        slope=number("RescaleSlope") or 1,
        intercept=number("RescaleIntercept"),
        dose_scaling=number("DoseGridScaling"),
        is_mosaic="MOSAIC" in _raw(sources, "ImageType"),
        notes=notes,
    )


def _spacing(header: Any, sources: list[Any]) -> tuple[Numbers, tuple[str, ...]]:
    regions = {
        (10 * abs(region.PhysicalDeltaY), 10 * abs(region.PhysicalDeltaX))
        for region in header.get("SequenceOfUltrasoundRegions") or []
        if all(region.get(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    }
    at_detector = "Its pixel size is that at the detector, where anatomy appears enlarged."
    for spacing, notes in (
        (_numbers(sources, "PixelSpacing"), ()),
        (regions.pop() if len(regions) == 1 else (), ()),
        (_numbers(sources, "ImagerPixelSpacing"), (at_detector,)),
    ):
        if len(spacing) == 2 and min(spacing) > 0:
            return spacing, notes
    return (), ("It states no single pixel size, so sizes are in pixels. Give the spacing.",)


def _numbers(sources: list[Any], keyword: str) -> Numbers:
    for source in sources:
        if (value := source.get(keyword)) not in (None, ""):
            return tuple(np.ravel(np.array(value, float)).tolist())
    return ()


def _raw(sources: list[Any], keyword: str) -> str:
    """Return a value unparsed, since pydicom quotes an invalid one in a warning."""
    found = (each.get_item(keyword).value for each in sources if keyword in each)
    return str(next(found, None) or "")
