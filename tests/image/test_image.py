import subprocess
import sys

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.image.image import Image


@pytest.mark.parametrize(
    ("shape", "facts", "labels", "channels", "rgb"),
    [
        ((8, 3), {}, (8, 3), 1, False),
        ((8, 9, 3), {}, (8, 9), 3, True),
        ((8, 9, 3), {"channel_axis": -1}, (8, 9), 3, True),
        ((8, 9, 3), {"rgb": False}, (8, 9, 3), 1, False),
        ((8, 9, 3), {"frame_axis": 2}, (8, 9, 3), 1, False),
        ((8, 9, 4), {}, (8, 9), 3, True),
        ((8, 9, 4), {"channel_axis": 2}, (8, 9), 4, False),
        ((3, 8, 9), {"channel_axis": 0}, (8, 9), 3, False),
        ((3, 8, 9), {"channel_axis": 0, "rgb": True}, (8, 9), 3, True),
        ((2, 5, 6, 8, 9), {"channel_axis": 0, "frame_axis": 1}, (5, 6, 8, 9), 2, False),
    ],
)
def test_axes(shape, facts, labels, channels, rgb):
    image = Image.of(np.ones(shape), **facts)
    assert (image.label_shape, image.n_channels, image.rgb) == (labels, channels, rgb)
    assert image.frame().pixels.shape == (*image.spatial_shape, channels)


def test_a_window_of_a_frame_holds_the_right_pixels():
    data = np.arange(4 * 2 * 5 * 6).reshape(4, 2, 5, 6)
    image = Image.of(data, frame_axis=0, channel_axis=1, mask=np.eye(5, 6), spacing=(9, 2, 3))
    frame = image.frame(3, np.s_[1:3, 2:])
    assert np.array_equal(frame.pixels, np.moveaxis(data[3, :, 1:3, 2:], 0, -1))
    assert np.array_equal(frame.valid, np.eye(5, 6)[1:3, 2:])
    assert (frame.origin, frame.full_shape, frame.spacing) == ((1, 2), (5, 6), (2, 3))


def test_a_masked_array_brings_its_mask():
    image = np.ma.masked_equal([[1, 9], [99, 1]], 99)
    assert fs.segment(image, fs.Otsu()).labels.tolist() == [[1, 2], [0, 1]]


@pytest.mark.parametrize(
    ("image", "facts", "cause"),
    [
        (np.ones((2, 5, 6, 7)), {}, "channel_axis"),
        (np.ones((5, 6)), {"channel_axis": 2}, "not an axis"),
        (np.ones((2, 5, 6)), {"channel_axis": 0, "frame_axis": 0}, "both"),
        (np.ones((5, 6, 2)), {"rgb": True}, "3 or 4 channels"),
        (np.ones((5, 6)), {"spacing": (1, 0)}, "positive"),
        (np.ones((5, 6)), {"spacing": (1, 1, 1)}, "one per spatial axis"),
        (np.eye(5), {"scribbles": -np.eye(5)}, "class numbers"),
        ("cells.tif", {}, "array of numbers"),
    ],
)
def test_bad_facts_name_their_cause(image, facts, cause):
    with pytest.raises(fs.InputError, match=cause):
        fs.segment(image, fs.FCM(), **facts)


def test_a_misspelt_parameter_gets_a_suggestion():
    with pytest.raises(fs.InputError, match="use 'n_classes'"):
        fs.FCM(nclasses=3)


def test_the_library_loads_no_gui():
    script = "import sys; from napari_fuzzyseg import *; print({'napari', 'qtpy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
