"""Awkward layers: transforms, channels, time, pyramids, lazy data, and their going away."""

import subprocess
import sys
import threading

import dask.array as da
import numpy as np
import pytest
from napari.layers import Image
from qtpy.QtCore import QThreadPool

import napari_fuzzyseg as fs
from napari_fuzzyseg import progress
from napari_fuzzyseg.engine import run as engine
from napari_fuzzyseg.widgets.axes import guess_axes
from napari_fuzzyseg.widgets.methods import widget_type
from tests import pictures

METHOD = fs.FCM(n_classes=2)
DISCS = pictures.discs()


@pytest.fixture
def widget(dock):
    widget = dock(widget_type(fs.FCM))
    widget.recipe = METHOD
    return widget


def labels_of(widget):
    return widget.results.layers["labels"]


def test_every_result_sits_on_its_image_even_after_it_moves(viewer, widget, run):
    affine = np.array([[1, 0.2, 5], [0, 1.5, -3], [0, 0, 1]])
    placement = {"scale": (2, -3), "translate": (10, 20), "rotate": 30, "shear": [0.4]}
    image = viewer.add_image(pictures.colour(), affine=affine, units="um", **placement)
    for translate in [(10, 20), (-7, 0)]:
        image.translate = translate
        run(widget)
        assert len(viewer.layers) == 5
        for layer in viewer.layers[1:]:
            assert layer.units == image.units
            for pixel in [(0, 0), (63, 0), (20, 95)]:
                assert layer.data_to_world(pixel) == pytest.approx(image.data_to_world(pixel))


def test_czyx_loses_its_channel_axis_and_lines_up(viewer, widget, run):
    data = np.array([[pictures.grey(seed) for seed in range(5)]] * 2)
    image = viewer.add_image(data, scale=(1, 5, 0.5, 0.5), translate=(0, 10, 20, 30))
    run(widget)
    labels = labels_of(widget)
    assert labels.data.shape == (5, 64, 96)
    assert labels.data_to_world((4, 9, 9)) == pytest.approx(image.data_to_world((0, 4, 9, 9))[1:])
    assert widget.results.segmentation.source.layout.spacing == (5, 0.5, 0.5)


def test_zcyx_shows_the_right_slice_on_every_channel(viewer, widget, run):
    truth = np.array([np.roll(DISCS, 7 * z, axis=1) for z in range(5)])
    viewer.add_image(np.stack([pictures.noisy(truth)] * 3, axis=1), scale=(2, 1, 1, 1))
    run(widget)
    assert viewer.dims.nsteps[:2] == (5, 3)
    for z, channel in [(0, 0), (3, 1), (4, 2)]:
        viewer.dims.set_current_step((0, 1), (z, channel))
        row = [labels_of(widget).get_value((2 * z, channel, 16, x), world=True) for x in range(96)]
        np.testing.assert_array_equal(row, truth[z, 16] + 1)


def test_a_time_series_has_one_set_of_classes(viewer, widget, run):
    series = np.array([pictures.grey(), pictures.noisy(np.zeros_like(DISCS))])
    viewer.add_image(series, axis_labels=("t", "y", "x"))
    run(widget)
    np.testing.assert_array_equal(labels_of(widget).data, [DISCS + 1, np.ones_like(DISCS)])
    assert widget.results.table.frame["area px / frame"][1] == DISCS.sum() / 2


def test_several_layers_are_the_channels_of_one_image(viewer, widget, run):
    image = np.dstack([pictures.grey(), pictures.grey()[::-1], pictures.grey(1)])
    first, *others = viewer.add_image(image, channel_axis=-1)
    widget.inputs.image.value, widget.inputs.channels.value = first, others
    first.name = "renamed"
    run(widget)
    named = fs.Image(image, "YXC", channel_names=[layer.name for layer in (first, *others)])
    assert widget.results.segmentation.result.model == fs.fit(named, METHOD)
    assert widget.inputs.channels.choices == tuple(others)


def test_a_mask_painted_on_one_channel_counts_for_all(viewer, widget, run):
    viewer.add_image(np.array([pictures.grey()] * 2), axis_labels="cyx")
    mask = np.zeros((2, 64, 96), np.uint8)
    mask[1, :32] = 1
    widget.inputs.mask.value = viewer.add_labels(mask)
    run(widget)
    np.testing.assert_array_equal(labels_of(widget).data, (DISCS + 1) * mask[1])


@pytest.mark.parametrize(
    ("shape", "options", "channel_and_time"),
    [
        ((9, 40, 40), {}, (None, None)),
        ((40, 40, 2), {}, (2, None)),
        ((9, 40, 40, 3), {"rgb": True}, (None, None)),
        ((5, 9, 40, 40, 3), {"rgb": True}, (None, 0)),
        ((2, 9, 40, 40), {}, (0, None)),
        ((9, 2, 40, 40), {}, (1, None)),
        ((20, 9, 40, 40), {}, (None, 0)),
        ((3, 9, 2, 40, 40), {}, (2, 0)),
        ((3, 9, 40, 40), {"axis_labels": "TZYX"}, (None, 0)),
        ((9, 40, 40), {"units": ("s", "um", "um")}, (None, 0)),
    ],
)
def test_axes_are_guessed(shape, options, channel_and_time):
    assert guess_axes(Image(np.zeros(shape, np.uint8), **options)) == channel_and_time


@pytest.mark.parametrize("lazy", [True, False])
def test_a_level_of_a_pyramid_overlays_the_image(viewer, widget, run, lazy):
    finest = pictures.grey().repeat(2, 0).repeat(2, 1)
    image = viewer.add_image([finest, finest[::2, ::2], finest[::4, ::4]], scale=(3, 3))
    mask = np.zeros(finest.shape, np.uint8)
    mask[:64] = 1
    widget.inputs.mask.value = viewer.add_labels(mask, scale=(3, 3))
    assert widget.inputs.level.current_choice == "0: 128 × 192"
    widget.inputs.level.value, widget.lazy.value = 1, lazy
    run(widget)
    labels = labels_of(widget)
    assert labels.multiscale == lazy
    shown = labels.data[0] if lazy else labels.data
    np.testing.assert_array_equal(shown, (DISCS + 1) * mask[::2, ::2])
    assert labels.data_to_world((-0.5, 95.5)) == pytest.approx(image.data_to_world((-0.5, 191.5)))


def test_a_coarse_mask_on_a_huge_image_is_resampled_lazily(viewer, widget):
    finest = da.zeros((40_000, 60_000), dtype=np.uint8)
    viewer.add_image([finest, finest[::100, ::100]], contrast_limits=(0, 1))
    widget.inputs.mask.value = viewer.add_labels(np.uint8([[1, 2], [3, 4]]), scale=(20_000, 30_000))
    lazy = widget.inputs.snapshot().image().mask
    assert lazy[19_999:20_001, 29_999:30_001].compute().tolist() == [[1, 2], [3, 4]]


class Watched:
    """An array on disk, which notes each read."""

    def __init__(self, array):
        self.array, self.reads = array, []
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim
        self.size, self.chunks = array.size, (1, *array.shape[1:])

    def __getitem__(self, key):
        piece = self.array[key]
        if piece.size:
            self.reads.append(threading.current_thread())
        return piece


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize("wrap", [da.from_array, lambda stored: stored], ids=["dask", "zarr"])
def test_lazy_data_is_never_read_on_the_gui_thread(viewer, widget, run, wrap, lazy):
    stored = Watched(np.array([pictures.grey(seed) for seed in range(6)]))
    viewer.add_image(wrap(stored), contrast_limits=(0, 255), visible=False)
    stored.reads.clear()
    widget.lazy.value = lazy
    run(widget)
    assert stored.reads
    assert threading.main_thread() not in stored.reads
    assert isinstance(labels_of(widget).data, da.Array) == lazy
    np.testing.assert_array_equal(labels_of(widget).data, fs.segment(stored.array, METHOD).labels)


def test_lazy_layers_compute_only_the_slice_in_view(viewer, widget, run):
    stored = Watched(np.array([pictures.grey(seed) for seed in range(6)]))
    viewer.add_image(da.from_array(stored, stored.chunks), contrast_limits=(0, 255), visible=False)
    run(widget)
    stored.reads.clear()
    viewer.dims.set_current_step(0, 5)
    assert len(stored.reads) == 1
    assert labels_of(widget).get_value((5, 16, 18)) == 2


@pytest.mark.parametrize("gone", ["layer", "dock"])
def test_nothing_is_added_once_the_layer_or_the_dock_is_gone(
    viewer, widget, qtbot, monkeypatch, messages, gone
):
    started, resume, segment = threading.Event(), threading.Event(), engine.segment

    def slow(*arguments, **options):
        with progress.reporting(lambda _: None):  # deaf to Cancel, like a long library call
            started.set()
            resume.wait(60)
            return segment(*arguments, **options)

    monkeypatch.setattr(engine, "segment", slow)
    viewer.add_image(pictures.colour())
    widget.inputs.image.value = image = viewer.add_image(pictures.grey())
    widget.preview.value = True
    qtbot.waitUntil(started.is_set, timeout=60_000)
    if gone == "layer":
        viewer.layers.remove(image)
    else:
        viewer.window.remove_dock_widget(widget.native)
    before = list(viewer.layers)
    resume.set()
    QThreadPool.globalInstance().waitForDone()
    qtbot.wait(100)
    assert not widget.busy
    assert (list(viewer.layers), messages) == (before, [])


CLOSE_DURING_A_RUN = """
import time, napari, numpy as np
from qtpy.QtCore import QTimer
from napari_fuzzyseg import progress
from napari_fuzzyseg.engine import run as engine
from napari_fuzzyseg.widgets.methods import FCMWidget

def endless(*_, **__):
    while True:
        progress.report()
        time.sleep(0.01)

engine.segment = endless
viewer = napari.Viewer()
viewer.add_image(np.eye(50))
viewer.window.add_dock_widget(widget := FCMWidget(viewer))
widget.preview.value = True
QTimer.singleShot(500, lambda: (print(widget.runner.busy), viewer.close()))
napari.run()
"""


def test_closing_the_viewer_during_a_run_ends_the_process():
    done = subprocess.run(
        [sys.executable, "-c", CLOSE_DURING_A_RUN], capture_output=True, text=True, timeout=240
    )
    assert (done.returncode, done.stdout.strip()) == (0, "True")
    assert "Traceback" not in done.stderr
