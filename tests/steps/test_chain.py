"""Steps in memory, as dask arrays, and as files."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.tiles import graph
from tests import pictures
from tests.batch import wells
from tests.io import recipe_fixtures

STORED = Path(recipe_fixtures.__file__).with_name("recipes_v3") / "cells-and-foci.json"


def test_steps_equal_the_calls_that_they_stand_for():
    dna, actin, h2ax = (image := wells.well()).data
    nuclei = fs.segment(dna, fs.WatershedFCM()).labels
    cells = fs.segment(actin, fs.CellsFromNuclei(), seeds=nuclei).labels
    bright = fs.segment(h2ax, fs.Otsu(), mask=nuclei).labels
    foci = fs.segment(bright == 2, fs.WatershedFCM()).labels
    results = fs.segment(image, wells.STEPS)
    for result, expected in zip(results.values(), (nuclei, cells, bright, foci), strict=True):
        np.testing.assert_array_equal(result.labels, expected)
    table = fs.measure(foci, image, parents=cells, uncertainty=results["foci"].uncertainty)
    pd.testing.assert_frame_equal(results["foci"].table, table)
    assert results["cells"].table["n_foci"].tolist() == wells.N_FOCI


def test_objects_that_mask_objects_are_their_parents():
    foci = fs.Step(name="foci", method=fs.WatershedFCM(), channels="h2ax", mask="nuclei")
    results = fs.segment(wells.well(), [wells.STEPS[0], foci])
    assert results["nuclei"].table["n_foci"].tolist() == wells.N_FOCI


def test_dask_gives_the_same_and_labels_each_tile_of_an_earlier_step_once(monkeypatch):
    image, labelled, label_tile = wells.well(), [], graph.label_tile

    def counted(model, window, *args, **options):
        labelled.append((id(model), str(window)))
        return label_tile(model, window, *args, **options)

    monkeypatch.setattr(graph, "label_tile", counted)
    lazy = fs.segment(image.replace(data=da.from_array(image.data, (1, 64, 64))), wells.STEPS)
    for name, result in fs.segment(image, wells.STEPS).items():
        np.testing.assert_array_equal(lazy[name].labels.compute(), result.labels)
    assert len(labelled) == len(set(labelled)) >= len(wells.STEPS)
    assert lazy["cells"].table["n_foci"].tolist() == wells.N_FOCI


def test_a_series_keeps_its_frames_apart():
    frames = np.stack([wells.well().data, wells.well(empty=True).data, wells.well(1).data])
    image = fs.Image(frames, "TCYX", channel_names=wells.CHANNELS)
    with pytest.warns(fs.SegmentationWarning, match="foci: Blank frames: 1"):
        table = fs.segment(image, wells.STEPS)["cells"].table
    assert table["frame"].tolist() == [0, 0, 0, 2, 2, 2]
    assert table["n_foci"].tolist() == wells.N_FOCI * 2


def test_nothing_to_work_on_gives_empty_results():
    with pytest.warns(fs.SegmentationWarning) as caught:
        results = fs.segment(wells.well(empty=True), wells.STEPS)
    assert "foci: There was nothing to work on in bright:2" in str(caught[-1].message)
    assert all(not each.labels.any() and each.table.empty for each in results.values())


def test_a_class_may_go_by_its_name():
    named = fs.Step(name="tissue", method=fs.Otsu(), class_names={2: "disc"})
    steps = [named, fs.Step(method=fs.WatershedFCM(), input="tissue:disc")]
    labels = fs.segment(pictures.grey(), steps)["labels"].labels
    assert ((labels > 0) == pictures.discs()).mean() > 0.98


@pytest.mark.parametrize("channels", [["dna"], ["DNA"], ["plate 1_A01_dna"], [0]])
def test_ways_to_name_a_channel(channels):
    image = wells.well()
    result = fs.segment(image, fs.Step(method=fs.Otsu(), channels=channels))
    np.testing.assert_array_equal(result.labels, fs.segment(image.data[0], fs.Otsu()).labels)


def test_an_unnamed_image_serves_only_steps_that_agree_on_their_channels():
    dna = wells.well().data[0]
    assert fs.segment(dna, wells.STEPS[0]).labels.max() == 3
    with pytest.raises(fs.InputError, match=r"'dna', but the image has only one.*pattern"):
        fs.segment(dna, wells.STEPS)
    with pytest.raises(fs.InputError, match="numbers from 0 to 2"):
        fs.segment(wells.well().data, wells.STEPS, channel_axis=0)


def test_steps_survive_saving_and_loading(tmp_path):
    model = fs.fit(wells.well().data[0], fs.WatershedFCM())
    first = wells.STEPS[0].replace(method=model, classify={"n_classes": 3, "channels": ["h2ax"]})
    for saved in ([first, *wells.STEPS[1:]], first):
        fs.save_recipe(saved, tmp_path / "steps.json")
        assert fs.load_recipe(tmp_path / "steps.json") == saved


def test_a_method_alone_is_stored_as_before(tmp_path):
    fs.save_recipe([fs.Step(method=fs.Otsu())], tmp_path / "one.json")
    assert json.loads((tmp_path / "one.json").read_text())["version"] == 2
    assert fs.load_recipe(tmp_path / "one.json") == fs.Otsu()


def test_the_stored_steps_keep_their_meaning():
    table = fs.segment(wells.well(), fs.load_recipe(STORED))["cells"].table
    assert table["n_foci"].tolist() == wells.N_FOCI
    assert table["class_name"].tolist() == ["intact", "damaged", "damaged"]


NUCLEI = {"name": "nuclei", "method": "watershed-fcm"}
TISSUE = {"name": "tissue", "method": "fcm", "parameters": {"n_classes": 3}}
CELLS = {"name": "cells", "method": "cells-from-nuclei"}


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([], "no steps"),
        ([NUCLEI, CELLS | {"seeds": "nucli"}], "'nucli', which does not exist. Name one of nuclei"),
        ([CELLS | {"seeds": "nuclei"}, NUCLEI], "'nuclei', which does not come before it"),
        ([NUCLEI | {"mask": "nuclei"}], "does not come before it"),
        ([NUCLEI, NUCLEI | {"name": "Nuclei"}], "Two steps are named"),
        ([NUCLEI | {"name": "../up"}], "step 1.*cannot name a folder"),
        ([NUCLEI | {"name": "=sum"}], "cannot name a folder"),
        ([NUCLEI | {"name": "Kept"}], "reserved"),
        ([NUCLEI, CELLS], "step 'cells'.*needs seeds"),
        ([TISSUE, CELLS | {"seeds": "tissue"}], "must be objects"),
        ([NUCLEI, TISSUE | {"seeds": "nuclei"}], "takes no seeds"),
        ([NUCLEI, TISSUE | {"parents": "nuclei"}], "only objects have parents"),
        ([TISSUE | {"classify": {}}], "only objects can be classified"),
        ([NUCLEI | {"classify": {"n_clases": 2}}], "use 'n_classes'"),
        ([TISSUE, NUCLEI | {"input": "tissue:4"}], "no class '4'. Choose from 1, 2, 3"),
        ([TISSUE, NUCLEI | {"mask": "tissue:liver"}], "no class 'liver'"),
        ([NUCLEI, TISSUE | {"mask": "nuclei:2"}], "finds objects, and has no class 2"),
        ([TISSUE, NUCLEI | {"input": "tissue:2", "channels": [0]}], "Leave out its channels"),
        ([NUCLEI, TISSUE | {"maks": "nuclei"}], "step 2.*use 'mask'"),
        ([NUCLEI | {"paramters": {}}], "use 'parameters'"),
        ([{"name": "nuclei"}], "'method' is missing"),
        (["nuclei"], "steps='nuclei'"),
    ],
)
def test_mistakes_are_named(tmp_path, steps, cause):
    (tmp_path / "r.json").write_text(json.dumps({"version": 3, "steps": steps}))
    with pytest.raises(fs.InputError, match=cause):
        fs.load_recipe(tmp_path / "r.json")
