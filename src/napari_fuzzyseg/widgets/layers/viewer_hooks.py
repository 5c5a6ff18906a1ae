"""What the plugin does for a viewer from the first file or widget that it opens there."""

from typing import Any
from weakref import WeakKeyDictionary

from napari.viewer import Viewer

from napari_fuzzyseg.widgets.layers.ct_windows import allow_all_windows
from napari_fuzzyseg.widgets.layers.orientation import Orientation
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.saved_labels import note_ground


def watch_viewer(viewer: Viewer) -> None:
    """Show scans' orientation, note what labels are painted on, and follow renamed images."""
    viewer = getattr(viewer, "__wrapped__", viewer)
    if Orientation.is_installed(viewer):
        return
    layers = viewer.layers
    orientation = Orientation(viewer)
    names = WeakKeyDictionary({layer: layer.name for layer in layers})

    def on_renamed(_: Any) -> None:
        new_names = {names[layer]: layer.name for layer in layers if layer in names}
        names.update({layer: layer.name for layer in layers})
        for layer in layers:
            about = layer.metadata.get(METADATA_KEY, {})
            if about.get("source") in new_names:
                channels = [new_names.get(name, name) for name in about.get("channels", ())]
                renamed = {"source": new_names[about["source"]], "channels": channels}
                layer.metadata[METADATA_KEY] = about | renamed

    def on_inserted(event: Any) -> None:
        names[event.value] = event.value.name
        note_ground(event.value, layers)
        allow_all_windows(event.value)
        orientation.update()  # this also keeps it alive for as long as the viewer

    layers.events.inserted.connect(on_inserted, position="last")
    layers.events.renamed.connect(on_renamed)
