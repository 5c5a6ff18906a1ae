from fnmatch import fnmatch
from pathlib import Path

import npe2
import pytest

from napari_fuzzyseg.io import files, pictures, zarr_folders
from napari_fuzzyseg.methods.registry import all_methods
from napari_fuzzyseg.widgets.parts.dock import PLUGIN

MANIFEST = npe2.PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml")


def test_every_command_can_be_imported():
    MANIFEST.validate_imports()


@pytest.mark.parametrize("method", all_methods().values(), ids=all_methods())
def test_every_method_has_its_widget_under_its_title(method):
    commands = {command.id: command for command in MANIFEST.contributions.commands}
    widgets = {widget.display_name: widget for widget in MANIFEST.contributions.widgets}
    assert commands[widgets[method.title].command].python_name.endswith(f":{method.__name__}Widget")


def test_every_method_stands_under_one_job_in_the_order_of_the_plugins_menu():
    menus = MANIFEST.contributions.menus
    jobs = [item.submenu for item in menus["napari/layers/segment"] if hasattr(item, "submenu")]
    listed = [item.command for job in jobs for item in menus[job]]
    widgets = MANIFEST.contributions.widgets[: len(all_methods())]
    assert listed == [widget.command for widget in widgets]
    assert {widget.display_name for widget in widgets} == {m.title for m in all_methods().values()}


def test_samples_open_without_a_download_and_their_layers_line_up(viewer, plugin, monkeypatch):
    monkeypatch.setattr("pooch.Pooch.fetch", lambda *_, **__: pytest.fail("It downloads."))
    for sample in MANIFEST.contributions.sample_data:
        image, *others = viewer.open_sample(PLUGIN, sample.key)
        assert all((other.extent.world == image.extent.world).all() for other in others)
        viewer.layers.clear()


def test_the_reader_claims_every_file_but_pictures():
    [reader] = MANIFEST.contributions.readers
    suffixes = {suffix for each in files.FORMATS for suffix in each.suffixes}
    claimed = {s for s in suffixes if any(fnmatch(f"a{s}", p) for p in reader.filename_patterns)}
    left = {*pictures.FORMAT.suffixes, *zarr_folders.SUFFIXES}
    assert suffixes - claimed == left
