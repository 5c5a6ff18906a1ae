"""Small folders of images, and what a run leaves in one."""

import tifffile

from tests import pictures

ABOUT_ALL = (".fuzzyseg", "measurements.csv", "summary.csv", "recipe.json")


def fill(folder, n_images=3):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(n_images):
        tifffile.imwrite(folder / f"{seed:02}.tif", pictures.grey(seed))
    return folder


def contents(folder):
    """Every file's bytes, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def names(folder):
    """The files of single images."""
    return sorted(path.name for path in folder.iterdir() if path.name not in ABOUT_ALL)
