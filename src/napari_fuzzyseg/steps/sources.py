"""What a step takes from the image and from earlier steps, and the image that this makes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_fuzzyseg.image.frame import PAINTINGS, is_inside
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.measurement.classes.candidates import Candidates
from napari_fuzzyseg.measurement.classes.painting import class_image
from napari_fuzzyseg.measurement.labelled_image import LabelledImage
from napari_fuzzyseg.measurement.parents import key_columns
from napari_fuzzyseg.measurement.table import measure
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.steps.channels import with_channels
from napari_fuzzyseg.steps.step import StepClassification

Labels = Mapping[str, Any]
"""The NumPy or dask labels of earlier steps, by name."""


@dataclass(frozen=True)
class Link:
    """An earlier step, or one of its classes. Those of objects are as `sorted_by` finds them."""

    step: str
    class_number: int | None = None
    sorted_by: "Sources | None" = None

    def __str__(self) -> str:
        return self.step if self.class_number is None else f"{self.step}:{self.class_number}"

    def chosen(self, image: Image, labels: Labels) -> Any:
        """Return the step's labels, with 0 outside the class."""
        own = classes = labels[self.step]
        if self.class_number is None:
            return own
        if self.sorted_by is not None:
            table = self.sorted_by.measure(own, image, labels)
            classes = class_image(LabelledImage.of(own, image), table)
        return own * (classes == self.class_number)


@dataclass(frozen=True, kw_only=True)
class Sources:
    """A step's fields, as `Chain` has checked them.

    `may_take_in_order` says that all steps look at the same channels, whose names an image
    therefore need not have. `nuclei` are the seeds from which its mask was grown.
    """

    channels: tuple[str | int, ...] = ()
    may_take_in_order: bool = False
    input: Link | None = None
    mask: Link | None = None
    seeds: Link | None = None
    nuclei: Link | None = None
    parents: str = ""
    classify: StepClassification | None = None

    @property
    def links(self) -> list[Link]:
        """Those that bear on its labels."""
        return [link for link in (self.input, self.mask, self.seeds, self.nuclei) if link]

    @property
    def steps(self) -> list[str]:
        """The earlier steps that its labels or its table depend on."""
        names = [*(link.step for link in self.links), self.parents]
        return [name for name in dict.fromkeys(names) if name]

    def image_for(self, method: Method, image: Image, labels: Labels) -> Image | None:
        """Return what the step segments, or None if the earlier steps have left it nothing.

        What a user has painted guides the steps that start from the image alone.
        """
        whole = image
        if self.channels:
            image = with_channels(image, self.channels, or_in_order=self.may_take_in_order)
        if not self.links:
            return image
        changes: dict[str, Any] = {} if method.needs_scribbles else dict.fromkeys(PAINTINGS)
        if self.input:
            changes |= {"data": self.input.chosen(whole, labels) != 0, "axes": image.label_axes}
            changes |= {"channel_names": (), "pyramid": ()}
        if self.mask:
            changes["mask"] = within_mask(self.mask.chosen(whole, labels), image)
        seeds = self.seeds or self.nuclei
        changes["seeds"] = seeds.chosen(whole, labels) if seeds else image.seeds
        linked = {"data": self.input, "mask": self.mask, "seeds": self.seeds}
        if not all(changes[name].any() for name, link in linked.items() if link):
            return None
        return image.replace(**changes)

    def measure(
        self,
        own: Any,
        image: Image,
        labels: Labels,
        uncertainty: Any = None,
        class_names: Mapping[int, str] | None = None,
    ) -> pd.DataFrame:
        """Return the table of a step's own labels, measured in all the image's channels."""
        parents = labels[self.parents] if self.parents else None
        table = measure(
            own, image, parents=parents, uncertainty=uncertainty, class_names=class_names
        )
        if self.classify is None:
            return table
        seen = self.classified_in(image)
        rows = table if seen is image else measure(own, seen, uncertainty=uncertainty)
        classes = self.classify.apply(Candidates.of(rows, LabelledImage.of(own, seen)))
        return table.join(classes.objects.drop(columns=key_columns(table)))

    def classified_in(self, image: Image) -> Image:
        """Return what its classification sees of an image."""
        if self.classify is None or not self.classify.channels:
            return image
        seen = with_channels(image, self.classify.channels, or_in_order=self.may_take_in_order)
        # The table of a single layer names no channel.
        is_bare = any(str(name).endswith("_intensity") for name in self.classify.measurements)
        return seen.replace(channel_names=()) if is_bare else seen

    def nothing(self, labels: Labels) -> Any:
        """Return the labels of a step for which `image_for` gives None."""
        return np.zeros_like(labels[self.links[0].step], np.uint8)

    @property
    def why_empty(self) -> str:
        """The note that goes with `nothing`."""
        links = " and ".join(dict.fromkeys(str(link) for link in self.links if link != self.nuclei))
        return f"There was nothing to work on in {links}, so the result is empty."


def within_mask(region: Any, image: Image) -> Any:
    """Return the part of a region, shaped like the labels, that lies in the image's own mask."""
    if (mask := image.mask) is None:
        return region
    if len(mask.shape) < region.ndim:  # one frame's mask serves them all
        mask = mask[image.label_key(None, [slice(None)] * len(mask.shape))]
    return region * is_inside(mask)
