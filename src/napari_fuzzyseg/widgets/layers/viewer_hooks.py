"""What the plugin does for a viewer from the first file or widget that it opens there."""

from typing import Any

from napari.viewer import Viewer

from napari_fuzzyseg.widgets.layers.ct_windows import allow_all_windows
from napari_fuzzyseg.widgets.layers.orientation import Orientation
from napari_fuzzyseg.widgets.saved_labels import note_ground


def watch_viewer(viewer: Viewer) -> None:
    """Show the orientation of scans, and note what new labels are painted on. Only once."""
    viewer = getattr(viewer, "__wrapped__", viewer)
    if Orientation.is_installed(viewer):
        return
    layers = viewer.layers
    orientation = Orientation(viewer)

    def on_inserted(event: Any) -> None:
        note_ground(event.value, layers)
        allow_all_windows(event.value)
        orientation.update()  # this also keeps it alive for as long as the viewer

    layers.events.inserted.connect(on_inserted, position="last")
