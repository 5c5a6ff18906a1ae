"""A fitted version 1 recipe of each method, with the labels that it gives on one image.

`python -m tests.io.recipe_fixtures [NAME...]` writes those of the named methods, or all.
A released method's files are never written again: they stand for the recipes that users hold.
"""

import sys
from pathlib import Path

import imageio.v3 as iio

import napari_fuzzyseg as fs
from napari_fuzzyseg.methods.registry import all_methods
from tests import pictures

FOLDER = Path(__file__).parent / "recipes_v1"


def read(name):
    return iio.imread(FOLDER / f"{name}.png")


def scene(seed):
    """Discs of two colours, two of which touch."""
    blue = pictures.discs(centres=[(16, 18), (18, 33), (46, 22)])
    orange = pictures.discs(centres=[(47, 58), (25, 78)])
    image = pictures.noisy(blue, (30, 45, 60), (110, 140, 230), seed=seed)
    image[orange] = pictures.noisy(orange, (0, 0, 0), (230, 180, 110), seed=seed)[orange]
    return image


def write(name):
    method = all_methods()[name]
    model = fs.fit(
        scene(0), method(n_classes=3) if "n_classes" in method.model_fields else method()
    )
    fs.save_recipe(model, FOLDER / f"{name}.json")
    iio.imwrite(FOLDER / f"{name}.png", fs.segment(read("image"), model).labels)


if __name__ == "__main__":
    if not FOLDER.exists():
        FOLDER.mkdir()
        iio.imwrite(FOLDER / "image.png", scene(1))
    for name in sys.argv[1:] or all_methods():
        write(name)
