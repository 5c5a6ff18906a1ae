"""What a person does to an open image, without a window."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.annotation.entries import list_entries
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.engine.recipe import Recipe
from tests.batch.folders import fill

OBJECTS = Recipe(fs.WatershedFCM())
CLASSES = Recipe(fs.Otsu())


def begin(place, recipe=OBJECTS, n_images=3):
    """The images 00.tif and so on in `place/images`, each of five discs."""
    return AnnotationFolder(place / "results", [fill(place / "images", n_images)], recipe)


def corrected(snapshot, done=False):
    """Of five objects, 1 is accepted, 2 shrunk, 3 removed and 9 added."""
    labels = snapshot.labels.copy()
    labels.flat[np.flatnonzero(labels == 2)[:10]] = 0
    labels[labels == 3] = 0
    labels[:3, :3] = 9
    review = snapshot.review.with_frame(0, snapshot.review.frames[0].accepting(labels, [1]))
    return replace(snapshot, labels=labels, review=review, done=done)


CORRECTED = {1: "accepted", 2: "changed", 4: "machine", 5: "machine", 9: "added"}


def correct(folder, index, done=False):
    with closing(folder.take(index)) as opened:
        opened.save(corrected(opened.saved, done))
        return opened.saved


def go(worklist, indices):
    worklist.fetch(indices)
    return worklist.turn()


def marked(snapshot, number=7, done=False):
    """With a number in the first four pixels, whatever the axes."""
    labels = snapshot.labels.copy()
    labels.flat[:4] = number
    return replace(snapshot, labels=labels, done=done)


def stored(out, stem="00"):
    return tifffile.imread(out / f"{stem}_labels.tif")


def states(out):
    return [entry.state for entry in list_entries(out)]


def column(out, name, file="00.tif"):
    table = pd.read_csv(out / "measurements.csv")
    return table[table["file"] == file].set_index("label")[name].to_dict()
