"""COCO's JSON for instance segmentation. Run-length encoding keeps holes, as polygons would not."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array

_NO_CLASS = "object"


class CocoSet:
    """The annotations of a data set, which grows plane by plane."""

    def __init__(self) -> None:
        self._images: list[dict[str, Any]] = []
        self._annotations: list[tuple[str, dict[str, Any]]] = []

    def add(self, file_name: str, labels: Array, class_of: Callable[[int], str]) -> None:
        """Add an image, with an annotation for each of its labels."""
        (height, width), image_id = labels.shape, len(self._images) + 1
        self._images.append(
            {"id": image_id, "file_name": file_name, "height": height, "width": width}
        )
        for label, runs in _runs_down_columns(labels):
            annotation = {"id": len(self._annotations) + 1, "image_id": image_id, "label": label}
            annotation |= _shape_of(runs, height, width)
            self._annotations.append((class_of(label) or _NO_CLASS, annotation))

    def write(self, path: Path) -> None:
        """Write the file. Categories are numbered by name, so images may differ in theirs."""
        ids = {name: at for at, name in enumerate(sorted({n for n, _ in self._annotations}), 1)}
        content = {
            "info": {"description": "Exported by napari-fuzzyseg"},
            "licenses": [],
            "categories": [{"id": at, "name": n, "supercategory": n} for n, at in ids.items()],
            "images": self._images,
            "annotations": [each | {"category_id": ids[name]} for name, each in self._annotations],
        }
        text = json.dumps(content, separators=(",", ":"), default=np.ndarray.tolist)
        path.write_bytes(text.encode())


def _runs_down_columns(labels: Array) -> Iterator[tuple[int, Array]]:
    """Yield each label, with the start and the stop of its runs in column-major order."""
    flat = labels.ravel("F")
    bounds = np.r_[0, np.flatnonzero(flat[1:] != flat[:-1]) + 1, flat.size]
    order = np.argsort(flat[bounds[:-1]], kind="stable")
    values, firsts = np.unique(flat[bounds[order]], return_index=True)
    runs = np.column_stack([bounds[order], bounds[order + 1]])
    for label, own in zip(values.tolist(), np.split(runs, firsts[1:]), strict=True):
        if label:
            yield label, own


def _shape_of(runs: Array, height: int, width: int) -> dict[str, Any]:
    counts = np.trim_zeros(np.diff(np.r_[0, runs.ravel(), height * width]), "b")
    columns, rows = np.divmod(runs - (0, 1), height)
    wraps = (columns[:, 0] != columns[:, 1]).any()
    top, bottom = (0, height) if wraps else (int(rows.min()), int(rows.max()) + 1)
    left, right = int(columns.min()), int(columns.max()) + 1
    return {
        "segmentation": {"size": [height, width], "counts": counts},
        "area": int(counts[1::2].sum()),
        "bbox": [left, top, right - left, bottom - top],
        "iscrowd": 0,
    }
