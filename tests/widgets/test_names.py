import numpy as np
import pandas as pd
from qtpy.QtCore import Qt

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.widgets.column_help import help_for
from napari_fuzzyseg.widgets.methods import FCMWidget
from napari_fuzzyseg.widgets.parts.names import Names, telling_end
from napari_fuzzyseg.widgets.parts.table import Table

STAINS = ("w1DAPI", "w2Actin", "w3PH3")


def long_name(stain, well="A01"):
    return f"2026-03-11_HT29_siRNA_plate02_{well}_s1_{stain}_40x_maxproj_flatfield"


def test_short_names_keep_all_that_differs():
    parts = [(stain, well) for stain in STAINS for well in ("A01", "B07")]
    names = Names(long_name(*each) for each in parts)
    for stain, well in parts:
        short = names.short(long_name(stain, well))
        assert stain in short
        assert well in short
        assert len(short) <= 23
    assert names.short("dna") == "dna"
    assert names.short("objects (Touching objects, well_0)") == "objects (…well_0)"


def test_names_without_word_breaks_are_told_apart_too():
    names = ["x" * 40 + middle + "y" * 40 for middle in "ab"]
    assert len(set(map(Names(names).short, names))) == 2


def test_only_a_name_that_ends_like_another_gets_a_telling_end():
    assert telling_end(long_name("w3PH3"), list(map(long_name, STAINS))) == ": w3PH3"
    assert telling_end("A01_dna", ["A01_dna", "A01_actin"]) == ""


def test_a_dock_tells_three_channels_apart(windowless, run):
    for stain in STAINS:
        windowless.add_image(scenes.patches(3).image, name=long_name(stain))
    widget = FCMWidget(windowless)
    box, ticks = widget.inputs.image.native, widget.inputs.channels.native
    for row, stain in enumerate(STAINS):
        assert stain in box.itemText(row)[:23]
        assert long_name(stain) in box.itemData(row, Qt.ItemDataRole.ToolTipRole)
    assert "w2Actin" in ticks.item(1).text()[:23]
    widget.inputs.channels.value = [windowless.layers[1]]
    run(widget)
    assert widget.inputs.channels.value == [windowless.layers[1]]
    assert widget.results.labels_layer().name.endswith(f"{long_name('w3PH3')}: w3PH3)")


def test_scribbles_with_a_telling_end_come_along_with_their_image(windowless):
    first, second = (windowless.add_image(np.eye(20), name=long_name(s)) for s in STAINS[:2])
    widget = FCMWidget(windowless)
    widget.guides.button.native.click()
    scribbles = widget.inputs.scribbles.value
    assert scribbles.name.endswith(": w2Actin)")
    widget.inputs.image.value = first
    assert widget.inputs.scribbles.value is None
    widget.inputs.image.value = second
    assert widget.inputs.scribbles.value is scribbles


def test_a_table_shortens_names_on_screen_only(qtbot):
    names = list(map(long_name, STAINS))
    table = Table("", lists_names=True)
    table.show_frame(pd.DataFrame({"Image": names, **dict.fromkeys(names, 0)}))
    model = table.view.model()
    assert "w2Actin" in model.index(1, 0).data()[:26]
    assert "w2Actin" in model.headerData(2, Qt.Orientation.Horizontal)[:32]
    assert table.frame["Image"].tolist() == names


def test_every_measurement_is_explained():
    for shape, axes in (((2, 4, 4), "TYX"), ((4, 4, 4), "ZYX")):
        ones = np.ones(shape, np.uint8)
        image = fs.Image(ones, axes, spacing=1, unit="mm")
        others = {"uncertainty": ones / 2, "parents": ones, "children": ones}
        table = fs.measure(ones, image, class_names={1: "liver"}, **others)
        assert all(help_for(table.columns).values())
