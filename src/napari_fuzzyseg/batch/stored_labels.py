"""Reads the labels of a results folder, which a person may have saved anew with any program."""

from pathlib import Path

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.files import read_image


def read_stored_labels(path: Path, image: Image) -> Image:
    """Return a file's labels on the grid of their image."""
    labels = read_image(path)
    # Three or four planes are often tagged as colour by the program that saved them.
    if labels.rgb and labels.data.shape == image.label_shape:
        return image.with_data(labels.data)
    labels = align(read_image(path, as_labels=True), image, "label file")
    if labels.data.shape != image.label_shape:
        raise InputError(
            f"It has shape {labels.data.shape}, and the image's labels have {image.label_shape}."
        )
    return labels
