import gc
import threading
import time
import weakref

import numpy as np
import pytest
from qtpy.QtCore import QThreadPool
from qtpy.QtWidgets import QWidget

import napari_fuzzyseg as fs
from napari_fuzzyseg import progress
from napari_fuzzyseg.widgets.parts import runner as runner_module
from napari_fuzzyseg.widgets.parts.dock import Dock
from napari_fuzzyseg.widgets.parts.runner import COMPILING, Runner


@pytest.fixture
def widget(windowless):
    widget = Dock(windowless)
    widget.runner = Runner()
    widget.append(widget.runner)
    return widget


def endless():
    while True:
        progress.report(0.5)
        time.sleep(0.002)


def test_work_runs_off_the_gui_thread_and_is_delivered_on_it(widget, wait):
    threads = []
    widget.runner.start(
        threading.current_thread, lambda t: threads.extend([t, threading.current_thread()])
    )
    wait(widget.runner)
    assert threads[0] is not threading.main_thread()
    assert threads[1] is threading.main_thread()


def test_a_generator_delivers_its_items_and_then_its_value(widget, wait):
    def work():
        yield from (1, 2)
        return "done"

    seen = []
    widget.runner.start(work, seen.append, on_yield=seen.append)
    wait(widget.runner)
    assert seen == [1, 2, "done"]


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (fs.InputError("Bad mask."), "Bad mask."),
        (MemoryError(), "not enough memory"),
        (RuntimeError("broken"), "RuntimeError: broken"),
    ],
)
def test_a_failure_is_one_message_and_run_works_again(widget, wait, messages, error, words):
    def work():
        raise error

    seen = []
    widget.runner.start(work, seen.append)
    wait(widget.runner)
    assert len(messages) == 1
    assert words in messages[0]
    assert not widget.runner.bar.native.isVisibleTo(widget.native)
    widget.runner.start(lambda: 1, seen.append)
    wait(widget.runner)
    assert seen == [1]
    assert widget.runner.status.value == ""


def test_newer_work_supersedes_older(widget, wait):
    seen = []
    widget.runner.start(endless, seen.append)
    widget.runner.start(lambda: "new", seen.append)
    wait(widget.runner)
    assert seen == ["new"]


@pytest.mark.parametrize("how", ["button", "dock closed"])
def test_cancelling_ends_the_thread(widget, qtbot, how):
    widget.native.setParent(window := QWidget())
    qtbot.addWidget(window)
    widget.runner.start(endless, pytest.fail)
    qtbot.waitUntil(lambda: widget.runner.bar.value == 500)
    if how == "button":
        widget.runner.cancel_button.native.click()
    else:
        widget.native.setParent(None)
    assert not widget.runner.busy
    assert QThreadPool.globalInstance().waitForDone(5000)


def test_it_says_when_it_is_compiling(widget, qtbot, monkeypatch):
    monkeypatch.setattr(runner_module, "is_compiling", lambda: True)
    widget.runner.start(endless, pytest.fail)
    qtbot.waitUntil(lambda: widget.runner.status.value == COMPILING)
    widget.runner.cancel()


def test_finished_work_holds_no_arrays(widget, wait):
    given, alive = np.zeros(3), []
    alive.append(weakref.ref(given))
    widget.runner.start(given.copy, lambda made: alive.append(weakref.ref(made)))
    del given
    wait(widget.runner)
    QThreadPool.globalInstance().waitForDone()
    gc.collect()
    assert [ref() for ref in alive] == [None, None]


def test_docks_open_as_tabs_with_the_newest_in_front(viewer, qtbot):
    viewer.show()
    frames = []
    for name in "abc":
        frames.append(viewer.window.add_dock_widget(Dock(viewer), name=name))
        qtbot.wait(50)
    assert set(frames[2].parent().tabifiedDockWidgets(frames[2])) == set(frames[:2])
    assert [frame.visibleRegion().isEmpty() for frame in frames] == [True, True, False]
