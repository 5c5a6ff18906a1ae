import os
import subprocess
import sys

import numpy as np
import psutil
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.methods.registry import all_methods
from napari_fuzzyseg.widgets.annotate.widget import AnnotateWidget
from napari_fuzzyseg.widgets.batch.widget import BatchWidget
from napari_fuzzyseg.widgets.classify.widget import ClassifyWidget
from napari_fuzzyseg.widgets.compare.widget import CompareWidget
from napari_fuzzyseg.widgets.measure import MeasureWidget
from napari_fuzzyseg.widgets.methods import widget_type
from napari_fuzzyseg.widgets.warm_up import rehearsals
from napari_fuzzyseg.widgets.warm_up.stand_in import StandIn
from tests import pictures

SCRIPT = """
import time, psutil, skimage.data, napari_fuzzyseg as fs
from numba.core import event
from napari_fuzzyseg.widgets.warm_up import background, rehearsals, stand_in

image = fs.Image.of(skimage.data.coins())
def request():
    rehearsal = rehearsals.segmenting(fs.Otsu())
    background.warm_up.request([rehearsal], [stand_in.StandIn.like(image)])
"""


def run_with_cache(folder, code):
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    return subprocess.check_output([sys.executable, "-c", SCRIPT + code], env=env, text=True)


def test_after_a_rehearsal_nothing_is_compiled_and_none_is_repeated(tmp_path):
    code = """
request()
print(background.warm_up.busy)
while background.warm_up.busy:
    time.sleep(0.05)
with event.install_recorder("numba:compile") as compiled:
    fs.segment(image, fs.Otsu())
print(len(compiled.buffer), psutil.Process().children())
"""
    assert run_with_cache(tmp_path, code).split() == ["True", "0", "[]"]
    assert run_with_cache(tmp_path, code).split() == ["False", "0", "[]"]


def test_quitting_ends_the_rehearsal_and_leaves_it_to_be_done(tmp_path):
    code = """
request()
while not (children := psutil.Process().children()):
    time.sleep(0.01)
print(children[0].pid)
"""
    assert not psutil.pid_exists(int(run_with_cache(tmp_path, code)))
    assert not list(tmp_path.rglob("*.rehearsed"))


@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [
        ((9, 9), "YX", bool),
        ((3, 9, 9), "CYX", "f4"),
        ((9, 9, 4), "YXS", "u1"),
        ((2, 5, 9, 9), "TZYX", "i2"),
    ],
)
def test_a_stand_in_has_the_type_and_the_channels_of_its_image(shape, axes, dtype):
    image = fs.Image(np.zeros(shape, dtype), axes)
    drawn, labels = StandIn.like(image).draw()
    assert (drawn.data.dtype, drawn.axes) == (dtype, axes.removeprefix("T"))
    assert (drawn.n_channels, drawn.label_shape) == (image.n_channels, labels.shape)


def test_every_rehearsal_can_be_performed():
    every = [*rehearsals.annotating(), *rehearsals.comparing([fs.Otsu()]), rehearsals.CLASSIFYING]
    for method in all_methods().values():
        every += rehearsals.of_method(method())
    for rehearsal in set(every):
        rehearsals.perform(rehearsal, StandIn("<u2", is_large=False))


def test_a_dock_rehearses_its_method_first_for_each_chosen_image(windowless, rehearsed):
    windowless.add_image(pictures.grey().astype(np.float32))
    widget = widget_type(fs.KMeans)(windowless)
    widget.inputs.image.value = windowless.add_image(np.zeros((40, 40, 3), np.uint8), rgb=True)
    assert {asked[0] for asked, _ in rehearsed} == {rehearsals.segmenting(fs.KMeans())}
    assert rehearsed[0][1] == [StandIn("<f4", is_large=False)]
    assert rehearsed[-1][1] == [StandIn("|u1", "YXS", 3, is_large=False)]


@pytest.mark.parametrize(
    ("tool", "needed"),
    [
        (AnnotateWidget, rehearsals.SHOWING_OBJECTS),
        (BatchWidget, rehearsals.segmenting(fs.FCM())),
        (ClassifyWidget, rehearsals.CLASSIFYING),
        (CompareWidget, rehearsals.segmenting(fs.FCM())),
        (MeasureWidget, rehearsals.MEASURING),
    ],
)
def test_the_tools_rehearse_too(viewer, dock, rehearsed, tool, needed):
    viewer.add_image(pictures.grey())
    dock(tool)
    assert needed in rehearsed[-1][0]
