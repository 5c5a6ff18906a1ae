"""Which files each format consists of, and what they are called."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from napari_fuzzyseg.batch.manifest import Writer
from napari_fuzzyseg.io.labelled import Labelled
from napari_fuzzyseg.io.outlines.files import write_outlines
from napari_fuzzyseg.io.training.coco import CocoSet
from napari_fuzzyseg.io.training.pairs import pairs_of

Files = Iterator[tuple[str, Writer]]


class ExportFormat(ABC):
    """One export in a format. File names are paths from the export's folder.

    Attributes
    ----------
    image_folder
        Where it puts copies of the images, if it does.
    needs_objects
        Whether it has no way to tell classes.
    """

    title: ClassVar[str]
    image_folder: ClassVar[str | None] = None
    needs_objects: ClassVar[bool] = False

    @abstractmethod
    def files_of(self, stem: str, labelled: Labelled) -> Files:
        """Yield the files of one image."""

    def shared_files(self, prefix: str) -> Files:
        """Yield the files about all images, once those have been given."""
        yield from ()

    def cache_of(self, file: str) -> str | None:
        """Name what the other program derives from a file, and would go on using in its place."""
        return None


class Cellpose(ExportFormat):
    title = "Cellpose pairs"
    image_folder = ""
    needs_objects = True
    _MASK = "_masks.tif"
    # Cellpose takes a file whose name ends so for no image.
    _RESERVED = ("_masks", "_cp_output", "_cellprob", "_flows", "_flows_0", "_flows_1", "_flows_2")

    def files_of(self, stem: str, labelled: Labelled) -> Files:
        for pair in pairs_of(stem + "_image" * stem.endswith(self._RESERVED), labelled):
            yield f"{pair.name}.tif", partial(pair.write_image, channels_first=True)
            yield pair.name + self._MASK, pair.write_mask

    def cache_of(self, file: str) -> str | None:
        return file.removesuffix(self._MASK) + "_flows.tif" if file.endswith(self._MASK) else None


class StarDist(ExportFormat):
    title = "StarDist pairs"
    image_folder = "images"
    needs_objects = True

    def files_of(self, stem: str, labelled: Labelled) -> Files:
        for pair in pairs_of(stem, labelled, volumes=True):
            yield f"images/{pair.name}.tif", pair.write_image
            yield f"masks/{pair.name}.tif", pair.write_mask


class GeoJson(ExportFormat):
    title = "QuPath GeoJSON"

    def files_of(self, stem: str, labelled: Labelled) -> Files:
        yield f"{stem}.geojson", partial(write_outlines, labelled=labelled)


class RoiSet(ExportFormat):
    title = "ImageJ ROIs"

    def files_of(self, stem: str, labelled: Labelled) -> Files:
        yield f"{stem}_RoiSet.zip", partial(write_outlines, labelled=labelled)


class Coco(ExportFormat):
    title = "COCO JSON"
    image_folder = "images"

    def __init__(self) -> None:
        self._set = CocoSet()

    def files_of(self, stem: str, labelled: Labelled) -> Files:
        for pair in pairs_of(stem, labelled):
            self._set.add(f"{pair.name}.tif", pair.labels, partial(labelled.class_of, pair.frame))
            yield f"images/{pair.name}.tif", pair.write_image

    def shared_files(self, prefix: str) -> Files:
        yield f"{prefix}annotations.json", self._set.write


EXPORT_FORMATS: dict[str, type[ExportFormat]] = {
    "cellpose": Cellpose,
    "stardist": StarDist,
    "geojson": GeoJson,
    "roi": RoiSet,
    "coco": Coco,
}
