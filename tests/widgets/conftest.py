"""A real viewer. On Linux, pytest-xvfb gives it a display of its own."""

from pathlib import Path

import pytest
from napari import Viewer
from napari.components import ViewerModel
from napari.utils.notifications import notification_manager
from npe2 import PluginManifest
from qtpy.QtCore import QThreadPool

from napari_fuzzyseg.widgets.annotate.widget import AnnotateWidget
from napari_fuzzyseg.widgets.warm_up.background import warm_up

PATIENCE_MS = 120_000  # a first run compiles its kernels


@pytest.fixture(autouse=True)
def rehearsed(monkeypatch):
    """What the docks ask to have compiled. No process is started for it."""
    asked = []
    monkeypatch.setattr(warm_up, "request", lambda *request: asked.append(request))
    return asked


@pytest.fixture
def viewer(make_napari_viewer, qtbot):
    yield make_napari_viewer()
    assert QThreadPool.globalInstance().waitForDone(PATIENCE_MS)
    qtbot.wait(1)


@pytest.fixture
def windowless(qtbot):
    """A viewer without a window, which is much quicker to make."""
    yield ViewerModel()
    assert QThreadPool.globalInstance().waitForDone(PATIENCE_MS)


@pytest.fixture
def current(windowless, monkeypatch):
    """A viewer without a window that readers, writers and scripts take for the current one."""
    monkeypatch.setattr("napari.current_viewer", lambda: windowless)
    return windowless


@pytest.fixture
def dock(viewer):
    """Makes a widget of the given class and docks it."""

    def add(widget_type):
        widget = widget_type(viewer)
        if isinstance(viewer, Viewer):
            viewer.window.add_dock_widget(widget, name=widget_type.__name__)
        return widget

    return add


@pytest.fixture
def wait(qtbot):
    """Waits until something with a `busy` property, such as a Runner, is idle."""
    return lambda runner: qtbot.waitUntil(lambda: not runner.busy, timeout=PATIENCE_MS)


@pytest.fixture
def run(wait):
    """Presses the Run button of a widget that has a `runner`, and waits for the segmentation."""

    def press(widget):
        widget.runner.run_button.native.click()
        wait(widget.runner)

    return press


@pytest.fixture
def messages():
    """The notifications shown during the test, as text."""
    shown = []

    def note(notification):
        shown.append(notification.message)

    notification_manager.notification_ready.connect(note)
    yield shown
    notification_manager.notification_ready.disconnect(note)


@pytest.fixture
def plugin(viewer, npe2pm):
    """Registers the checkout's manifest, for tests that open widgets or samples by name."""
    npe2pm.register(PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml"))


@pytest.fixture
def annotate(viewer, dock, qtbot):
    """Shows the viewer with the Annotate dock, once the layers are there."""

    def show():
        viewer.window.resize(1100, 700)
        viewer.show()
        widget = dock(AnnotateWidget)
        qtbot.wait(50)
        viewer.reset_view()
        return widget

    return show
