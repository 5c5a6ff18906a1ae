"""Labels and Shapes layers as masks, placed by their world transforms."""

import numpy as np
import pytest
from qtpy.QtWidgets import QApplication

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.inputs import shape_mask
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.methods import OtsuWidget
from tests import pictures

RECTANGLE = np.array([[3.5, 4.5], [3.5, 12.5], [9.5, 12.5], [9.5, 4.5]])


@pytest.fixture
def mask_of(windowless):
    def aligned(layer):
        inputs = InputPicker(windowless)
        inputs.mask.value = layer
        return np.asarray(inputs.snapshot().image().mask) > 0

    return aligned


def on_slice(index, corners=RECTANGLE):
    return np.insert(corners, 0, index, axis=1)


def box(shape, *key):
    expected = np.zeros(shape, bool)
    expected[key] = True
    return expected


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"scale": (2, 2), "translate": (8, 20)}, np.s_[4:7, 10:15]),
        ({"scale": (2, -2), "translate": (0, 58)}, np.s_[:3, 25:]),
        ({"scale": (2000, 2000), "translate": (2000, 0), "units": "nm"}, np.s_[1:4, :5]),
    ],
)
def test_labels_count_where_napari_shows_them(windowless, mask_of, options, key):
    windowless.add_image(np.zeros((20, 30)), scale=(2, 2), units="um")
    layer = windowless.add_labels(box((20, 30), *np.s_[:3, :5]), **{"units": "um"} | options)
    np.testing.assert_array_equal(mask_of(layer), box((20, 30), *key))


def test_a_plane_of_labels_does_not_mask_a_volume(windowless, mask_of):
    windowless.add_image(np.zeros((8, 20, 30)), translate=(0, 1, 1))
    with pytest.raises(InputError, match="differs from the image's"):
        mask_of(windowless.add_labels(np.ones((20, 30), int), translate=(1, 1)))


def test_shapes_are_filled_where_they_are_shown(windowless, mask_of):
    windowless.add_image(np.zeros((40, 60)), scale=(2, 2), translate=(10, 0))
    ellipse = [[15, 20], [15, 50], [35, 50], [35, 20]]
    triangle, line = [[19.5, -0.4], [30, -0.4], [30, 10.1]], [[0, 0], [39, 59]]
    shapes = windowless.add_shapes(
        [np.multiply(each, 2) + np.array([10, 0]) for each in (RECTANGLE, ellipse, triangle, line)],
        shape_type=["rectangle", "ellipse", "polygon", "line"],
    )
    mask, (y, x) = mask_of(shapes), np.indices((40, 60))
    radius = np.hypot((y - 25) / 10, (x - 35) / 15)
    expected = box((40, 60), *np.s_[4:10, 5:13]) | (radius < 1) | ((x <= y - 20) & (y <= 30))
    clear = (np.abs(radius - 1) > 0.001) & (y != 30)
    np.testing.assert_array_equal(mask[clear], expected[clear])


@pytest.mark.parametrize(
    ("drawn", "kind", "axes", "slices"),
    [
        ([on_slice(2)], "rectangle", "zyx", [2]),
        ([on_slice(2), on_slice(5)], "rectangle", "zyx", [2, 3, 4, 5]),
        ([on_slice(2), on_slice(5)], "polygon", "zyx", [2, 5]),
        ([on_slice(2), on_slice(5)], "rectangle", "tyx", [2, 5]),
        ([RECTANGLE], "rectangle", "zyx", list(range(8))),
    ],
)
@pytest.mark.parametrize("most_at_once", [1 << 28, 0], ids=["whole", "lazy"])
def test_shapes_in_a_stack(
    windowless, mask_of, monkeypatch, drawn, kind, axes, slices, most_at_once
):
    monkeypatch.setattr(shape_mask, "_MOST_AT_ONCE", most_at_once)
    windowless.add_image(np.zeros((8, 20, 30)), axis_labels=tuple(axes))
    mask = mask_of(windowless.add_shapes(drawn, shape_type=kind))
    np.testing.assert_array_equal(mask, box((8, 20, 30), slices, *np.s_[4:10, 5:13]))


def test_the_preview_follows_shapes_and_the_script_has_them(viewer, dock, wait):
    viewer.add_image(pictures.grey())
    widget = dock(OtsuWidget)
    widget.inputs.mask.value = shapes = viewer.add_shapes([RECTANGLE * 3])
    widget.preview.value = True
    wait(widget)
    shapes.add_rectangles(RECTANGLE + 40)
    wait(widget)
    labels = widget.results.layers["labels"].data
    assert np.count_nonzero(labels[40:]) == 6 * 8
    widget.copy_as_python()
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope["result"].labels, labels)
