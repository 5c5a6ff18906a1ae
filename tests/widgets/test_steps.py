"""Steps that are done in the window become one recipe."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtWidgets import QApplication

import napari_fuzzyseg as fs
from napari_fuzzyseg.measurement.classes.classification import Classification
from napari_fuzzyseg.widgets.batch.recipe_choice import FROM_LAYER
from napari_fuzzyseg.widgets.batch.widget import BatchWidget
from napari_fuzzyseg.widgets.classify.widget import ClassifyWidget
from napari_fuzzyseg.widgets.layers.features import name_classes
from napari_fuzzyseg.widgets.layers.lineage import note_classification, note_parents
from napari_fuzzyseg.widgets.methods import widget_type
from tests import pictures
from tests.batch import wells


@pytest.fixture
def viewer(current):
    for name, plane in zip(wells.CHANNELS, wells.well().data, strict=True):
        current.add_image(plane, name=f"A01_{name}")
    return current


@pytest.fixture
def do(viewer, dock, run):
    """Runs a method on a channel or on labels, and returns its dock and its layer."""

    def step(method, image, widget=None, **inputs):
        widget = widget or dock(widget_type(type(method)))
        widget.inputs.image.value = (
            viewer.layers[f"A01_{image}"] if isinstance(image, str) else image
        )
        for name, value in inputs.items():
            getattr(widget.inputs, name).value = value
        widget.recipe = method
        run(widget)
        return widget, widget.results.labels_layer()

    return step


@pytest.fixture
def saved(tmp_path):
    def save(widget):
        widget.save_recipe(tmp_path / "recipe.json")
        return fs.load_recipe(tmp_path / "recipe.json")

    return save


@pytest.fixture
def everyday(do):
    """Nuclei, cells, and then foci in the nuclei's own dock."""
    objects, nuclei = do(fs.WatershedFCM(), "dna")
    _, cells = do(fs.CellsFromNuclei(), "actin", seeds=nuclei)
    _, foci = do(fs.WatershedFCM(), "h2ax", objects, mask=nuclei)
    return objects, [nuclei, cells, foci]


def links(steps):
    return {step.name: step.links for step in steps}


def test_the_last_layer_saves_what_gives_the_same_on_a_folder(everyday, saved, tmp_path):
    widget, layers = everyday
    note_parents(layers[2], layers[1])
    layers[2].name = "γ foci!"
    steps = saved(widget)
    assert links(steps) == {
        "nuclei": {},
        "cells": {"seeds": "nuclei"},
        "γ_foci": {"mask": "nuclei", "parents": "cells"},
    }
    assert widget.runner.status.value == "Saved recipe.json. Its steps are nuclei, cells, γ_foci."
    out = tmp_path / "out"
    table = fs.run(wells.fill(tmp_path / "plate"), steps, out, channels=wells.PATTERN)
    assert table.query("step == 'cells'")["n_γ_foci"].tolist() == wells.N_FOCI * 2
    for step, layer in zip(steps, layers, strict=True):
        np.testing.assert_array_equal(
            tifffile.imread(out / step.name / "A01_labels.tif"), layer.data
        )


def test_cells_come_along_though_the_foci_do_not_use_them(everyday, saved):
    steps = saved(everyday[0])
    assert list(links(steps)) == ["nuclei", "cells", "h2ax_objects"]
    assert (
        fs.segment(wells.well(), steps)["nuclei"].table["n_h2ax_objects"].tolist() == wells.N_FOCI
    )


def test_a_try_that_was_set_aside_stays_out_unless_it_was_named(everyday, do, saved):
    widget, (nuclei, _, first_try) = everyday
    widget.results.keep()
    do(fs.WatershedFCM(sensitivity=0.4), "h2ax", widget, mask=nuclei)
    assert len(saved(widget)) == 3
    first_try.name = "all foci"
    assert "all_foci" in links(saved(widget))


def test_a_channel_goes_by_its_layers_present_name(viewer, do, saved):
    objects, nuclei = do(fs.WatershedFCM(), "dna")
    others = [viewer.layers["A01_actin"]]
    _, cells = do(fs.CellsFromNuclei(channel="A01_actin"), "dna", seeds=nuclei, channels=others)
    _, foci = do(fs.WatershedFCM(), "h2ax", objects, mask=nuclei)
    note_parents(foci, cells)
    viewer.layers["A01_actin"].name, viewer.layers["A01_h2ax"].name = "body", "damage"
    steps = saved(objects)
    assert [step.channels for step in steps] == [("A01_dna",), ("A01_dna", "body"), ("damage",)]
    assert (steps[1].method.channel, steps[2].parents) == ("body", "cells")


def test_a_computed_image_is_no_channel(viewer, do, saved):
    do(fs.FCM(n_classes=2), "dna")
    membership = next(layer for layer in viewer.layers if layer.name.startswith("membership 2"))
    widget, _ = do(fs.Otsu(), membership)
    assert saved(widget) == fs.Otsu()
    assert f"“{membership.name}” is not stored as the input" in widget.runner.status.value


def test_a_removed_layer_is_still_a_step(viewer, do, saved):
    _, nuclei = do(fs.WatershedFCM(), "dna")
    _, cells = do(fs.CellsFromNuclei(), "actin", seeds=nuclei)
    viewer.layers.remove(nuclei)
    widget, _ = do(fs.Otsu(), "h2ax", mask=cells)
    assert list(links(saved(widget))) == ["nuclei", "cells", "h2ax_classes"]


def test_a_class_as_mask_and_as_input(do, saved):
    _, tissue = do(fs.Otsu(), "actin")
    _, dense = do(fs.Otsu(), "dna", mask=tissue, mask_class=2)
    widget, objects = do(fs.WatershedFCM(), dense, only_label=2)
    assert ((dense.data > 0) == (tissue.data == 2)).all()
    steps = saved(widget)
    assert [step.links for step in steps[1:]] == [
        {"mask": "actin_classes:2"},
        {"input": "dna_classes:2"},
    ]
    np.testing.assert_array_equal(fs.segment(wells.well(), steps)["objects"].labels, objects.data)


def test_what_cannot_be_stored_is_said(viewer, do, saved):
    painted = viewer.add_labels(np.ones(wells.SHAPE, "u1"), name="well")
    objects, nuclei = do(fs.WatershedFCM(), "dna", mask=painted)
    widget, cells = do(fs.CellsFromNuclei(), "actin", seeds=nuclei)
    note_parents(nuclei, cells)
    do(fs.WatershedFCM(split=0.4), "dna", objects)
    nuclei.paint((0, 0), 9)
    assert links(saved(widget)) == {"nuclei": {}, "cells": {"seeds": "nuclei"}}
    said = widget.runner.status.value
    assert "“well” is not stored as the mask, because it is not a method's labels" in said
    assert "not stored as the parents, because it was made from this very result" in said
    assert f"Your corrections to “{nuclei.name}”" in said


def test_a_result_from_an_earlier_try_of_its_seeds_is_told_of(do, saved):
    objects, nuclei = do(fs.WatershedFCM(), "dna")
    _, cells = do(fs.CellsFromNuclei(), "actin", seeds=nuclei)
    widget, _ = do(fs.Otsu(), "h2ax", mask=cells)
    do(fs.WatershedFCM(min_size=5), "dna", objects)
    assert saved(widget)[0].method.min_size == 5
    assert f"has changed since “{cells.name}” was made" in widget.runner.status.value


def test_a_classification_is_saved_with_the_layers_that_it_saw(viewer, do, saved):
    widget, nuclei = do(fs.WatershedFCM(), "dna")
    brightest = Classification(measurements=["max_intensity"], cuts=[100])
    note_classification(nuclei, brightest, [viewer.layers["A01_h2ax"]])
    assert fs.segment(wells.well(), saved(widget)).table["class"].tolist() == [1, 2, 2]


def test_the_copied_script_does_all_the_steps(everyday):
    widget, (_, cells, foci) = everyday
    widget.copy_as_python()
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope["result"].labels, foci.data)
    np.testing.assert_array_equal(scope["results"]["cells"].labels, cells.data)


def test_the_copied_script_keeps_class_names(viewer, dock, run):
    widget = dock(widget_type(fs.FCM))
    widget.recipe = fs.fit(wells.well().data[2], fs.FCM(n_classes=2)).replace(class_names={2: "a"})
    widget.guides.button.native.click()
    widget.inputs.scribbles.value.paint((3, 3), 1)
    name_classes(widget.inputs.scribbles.value, {1: "rest"})
    for uses_model in (True, False):
        widget.use_model.value = uses_model
        widget.copy_as_python()
        exec(QApplication.clipboard().text(), scope := {})
        assert scope["result"].model.class_names[1] == "rest"


def test_batch_runs_a_layers_steps_and_opens_them_all(everyday, viewer, dock, run, wait, tmp_path):
    batch = dock(BatchWidget)
    batch.images.value, batch.channels.value = wells.fill(tmp_path), wells.PATTERN
    batch.recipe.source.value, batch.recipe.layer.value = FROM_LAYER, everyday[1][2]
    run(batch)
    assert batch.results.table.frame.loc[0, "nuclei":"h2ax_objects"].tolist() == [3, 3, 4]
    batch.results.open(0)
    wait(batch.results.opener)
    for opened, made in zip(viewer.layers[-3:], everyday[1], strict=True):
        np.testing.assert_array_equal(opened.data, made.data)


def test_batch_takes_scribbles(dock, run, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pictures.grey())
    tifffile.imwrite(tmp_path / "a_scribbles.tif", pictures.strokes() * 3)
    batch = dock(BatchWidget)
    batch.images.value = batch.reading.scribbles.value = tmp_path
    batch.recipe.source.value = fs.TextureFCM.title
    run(batch)
    assert pd.read_csv(tmp_path / "results/measurements.csv")["label"].tolist() == [3, 6]


def test_a_loaded_recipe_is_done_step_by_step(viewer, dock, run, saved, tmp_path):
    foci = fs.Step(name="foci", method=fs.WatershedFCM(split=0.4), channels="h2ax", mask="nuclei")
    fs.save_recipe([wells.STEPS[0], foci], tmp_path / "steps.json")
    widget = dock(widget_type(fs.WatershedFCM))
    widget.load_recipe(tmp_path / "steps.json")
    widget.steps.choice.value = "foci"
    assert "Run the step nuclei first" in widget.runner.status.value
    for name in ("nuclei", "foci"):
        widget.steps.choice.value = name
        run(widget)
    expected = fs.segment(wells.well(), [wells.STEPS[0], foci])["foci"].labels
    np.testing.assert_array_equal(widget.results.labels_layer().data, expected)
    assert widget.recipe.method == foci.method


def test_a_class_of_objects_as_the_mask_is_saved(viewer, do, dock, run, saved):
    objects, nuclei = do(fs.WatershedFCM(), "dna")
    classify = dock(ClassifyWidget)
    run(classify)
    classify.measurement.value = "centroid_y"
    do(fs.WatershedFCM(), "h2ax", objects, mask=classify.class_layer.layer, mask_class=2)
    nuclei.name = "nuclei"
    steps = saved(objects)
    assert steps[1].mask == "nuclei:2"
    assert fs.segment(wells.well(), steps)["nuclei"].table["n_h2ax_objects"].tolist() == [0, 0, 3]
