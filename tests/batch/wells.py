"""Wells with a known number of foci in each cell, and the recipe that counts them."""

import numpy as np
import tifffile
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from tests import pictures

SHAPE = (128, 128)
CENTRES = [(32, 32), (32, 96), (96, 64)]
N_FOCI = [0, 1, 3]
CHANNELS = ("dna", "actin", "h2ax")
PATTERN = "*_{channel}.tif"
STEPS = [
    fs.Step(name="nuclei", method=fs.WatershedFCM(), channels=["dna"]),
    fs.Step(name="cells", method=fs.CellsFromNuclei(), channels=["actin"], seeds="nuclei"),
    fs.Step(name="bright", method=fs.Otsu(), channels=["h2ax"], mask="nuclei"),
    fs.Step(name="foci", method=fs.WatershedFCM(), input="bright:2", parents="cells"),
]


def well(seed=0, *, empty=False):
    offsets = [(-7, 0), (5, -7), (5, 7)]
    foci = [np.add(at, by) for at, n in zip(CENTRES, N_FOCI, strict=True) for by in offsets[:n]]
    rng = np.random.default_rng(seed)
    planes = []
    for centres, radius in ((CENTRES, 15), (CENTRES, 25), (foci, 3)):
        signal = ndi.gaussian_filter(pictures.discs(SHAPE, centres, radius) * 150.0, 0.7)
        planes.append(30 + signal * (not empty) + rng.normal(0, 3, SHAPE))
    return fs.Image(np.rint(planes).astype("u1"), "CYX", channel_names=CHANNELS)


def fill(folder, names=("A01", "A02"), **options):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(names):
        for channel, plane in zip(CHANNELS, well(seed, **options).data, strict=True):
            tifffile.imwrite(folder / f"{name}_{channel}.tif", plane)
    return folder
