"""A fitted recipe of each method in its first format version, with its labels on one image.

`python -m tests.io.recipe_fixtures NAME...` writes those of the named methods, in today's version.
A released method's files are never written again: they stand for the recipes that users hold.
"""

import sys
from pathlib import Path

import imageio.v3 as iio

import napari_fuzzyseg as fs
from napari_fuzzyseg.io.recipes import VERSION
from napari_fuzzyseg.methods.registry import all_methods
from tests import pictures

FOLDER = Path(__file__).parent / "recipes_v1"


def stored(file_name):
    return min(FOLDER.parent.glob(f"recipes_v*/{file_name}"))


def read(name):
    return iio.imread(stored(f"{name}.png"))


BLUE = pictures.discs(centres=[(16, 18), (18, 33), (46, 22)])
ORANGE = pictures.discs(centres=[(47, 58), (25, 78)])


def scene(seed):
    """Discs of two colours, two of which touch."""
    image = pictures.noisy(BLUE, (30, 45, 60), (110, 140, 230), seed=seed)
    image[ORANGE] = pictures.noisy(ORANGE, (0, 0, 0), (230, 180, 110), seed=seed)[ORANGE]
    return image


def labels_of(model):
    return pictures.segment(read("image"), model, BLUE).labels


def write(name):
    method = all_methods()[name]
    model = pictures.fit(
        scene(0), method(n_classes=3) if "n_classes" in method.model_fields else method(), BLUE
    )
    folder = FOLDER.with_name(f"recipes_v{VERSION}")
    folder.mkdir(exist_ok=True)
    fs.save_recipe(model, folder / f"{name}.json")
    iio.imwrite(folder / f"{name}.png", labels_of(model))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        write(name)
