import numpy as np
import pytest
from skimage import data

from napari_fuzzyseg import scenes
from napari_fuzzyseg.image.emptiness import is_empty
from napari_fuzzyseg.image.image import Image
from tests.fields import CELLS, empty_fields, field
from tests.pictures import discs


def empty(image, **facts):
    return is_empty(Image.of(image, **facts).frames())


@pytest.mark.parametrize("shape", [(512, 512), (300, 400, 3), (100, 120)])
def test_noise_of_every_kind_is_empty(shape):
    assert [kind for kind, image in empty_fields(shape, seed=1).items() if not empty(image)] == []


@pytest.mark.parametrize("name", ["coins", "page", "brick", "grass", "gravel", "moon", "cell"])
def test_textures_and_photographs_are_not(name):
    assert not empty(getattr(data, name)())


def test_faint_rare_or_fine_signal_is_not():
    rng = np.random.default_rng(0)
    spot = discs((512, 512), [(400, 70)], radius=3)
    stripes = np.indices((128, 128))[1] % 2
    assert not empty(field(15 * CELLS))
    assert not empty(field(75 * spot))
    assert not empty(spot)
    assert not empty(rng.poisson(0.1 + CELLS))
    assert not empty(100 * stripes + rng.normal(0, 5, stripes.shape))
    assert not empty(scenes.patches(2, color=True)[0])


def test_frames_of_noise_at_two_levels_are_not():
    assert not empty(np.stack([field(0 * CELLS, level) for level in (200, 400)]), frame_axis=0)


def test_only_valid_pixels_count():
    assert empty(field(400 * CELLS), mask=np.indices(CELLS.shape)[0] > 135)
