"""Joining by itself, with connected components standing in for a method that finds objects."""

import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from numpy.testing import assert_array_equal
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.image import Image


class Components(fs.Method):
    fuzzy = False
    finds_objects = True
    connectivity: int = 1
    drop_border: bool = False

    @property
    def drops_whole_objects(self):
        return self.drop_border

    def fit(self, frames):
        encoder = Encoder(n_channels=1, rgb=False, low=0, high=1)
        return ComponentsModel(method=self, encoder=encoder, classes=(1, 2))


class ComponentsModel(fs.Model):
    def apply(self, frame):
        structure = ndi.generate_binary_structure(len(frame.shape), self.method.connectivity)
        labels, count = ndi.label(frame.pixels[..., 0], structure)
        if self.method.drop_border:
            inside = np.pad(np.ones(np.subtract(frame.full_shape, 2), bool), 1)
            window = tuple(map(slice, frame.origin, np.add(frame.origin, frame.shape)))
            labels[np.isin(labels, labels[~inside[window]])] = 0
        shuffled = np.r_[0, np.random.default_rng(0).permutation(count) + 1]
        return fs.Result(self, shuffled[labels].astype(np.uint32))


def joined(mask, tile_shape, **parameters):
    model = fs.fit(mask, Components(**parameters))
    return TiledSegmentation(Image.of(mask), model, tile_shape=tile_shape).result().labels.compute()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "connectivity", "density"),
    [((40, 50), 1, 0.55), ((40, 50), 2, 0.38), ((12, 13, 14), 1, 0.3), ((12, 13, 14), 3, 0.09)],
)
def test_winding_objects_get_the_numbers_that_scipy_gives(shape, connectivity, density, seed):
    rng = np.random.default_rng(seed)
    mask, tile_shape = rng.random(shape) < density, tuple(rng.integers(3, 9, len(shape)).tolist())
    expected = ndi.label(mask, ndi.generate_binary_structure(len(shape), connectivity))[0]
    assert_array_equal(joined(mask, tile_shape, connectivity=connectivity), expected)


def test_a_long_object_on_the_border_is_dropped_from_every_tile():
    mask = np.random.default_rng(0).random((40, 50)) < 0.3
    mask[20, :40] = True
    expected = ndi.label(mask)[0]
    expected[np.isin(expected, [*expected[[0, -1]].flat, *expected[:, [0, -1]].flat])] = 0
    labels = joined(mask, (7, 6), drop_border=True)
    assert not labels[20, :40].any()
    assert_array_equal(labels, ndi.label(expected)[0])


def test_more_objects_than_uint16_holds():
    mask = np.zeros((540, 540), bool)
    mask[::2, ::2] = True
    assert_array_equal(joined(mask, (200, 200))[::2, ::2].ravel(), np.arange(270**2) + 1)


def test_no_object_at_all():
    assert not joined(np.zeros((20, 20), bool), (7, 7)).any()


def test_only_a_few_rows_of_input_are_held_while_joining():
    lazy = da.random.default_rng(0).integers(0, 2, (240, 64), chunks=8, dtype=np.uint8)
    labels = fs.segment(lazy, fs.fit(lazy, Components())).labels
    held = []

    def count(key, result, graph, state, worker):
        held.append(sum(name[0] == lazy.name for name in state["cache"]))

    with Callback(posttask=count):
        labels.compute(scheduler="synchronous")
    assert 0 < max(held) <= 4 * lazy.numblocks[1]
