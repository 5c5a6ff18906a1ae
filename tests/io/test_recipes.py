import json

import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import recipe_text, recipe_to_dict
from napari_fuzzyseg.methods.registry import all_methods
from tests import pictures
from tests.io import recipe_fixtures
from tests.object_scenes import matched


@pytest.mark.parametrize("name", all_methods())
def test_a_loaded_recipe_gives_identical_results(tmp_path, name):
    method = all_methods()[name]()
    for saved in (method, pictures.fit(pictures.colour(), method)):
        fs.save_recipe(saved, tmp_path / "recipe.json")
        loaded = fs.load_recipe(tmp_path / "recipe.json")
        assert loaded == saved
    before, after = (pictures.segment(pictures.colour(1), model) for model in (saved, loaded))
    np.testing.assert_array_equal(after.labels, before.labels, strict=True)
    np.testing.assert_array_equal(after.memberships, before.memberships)


@pytest.mark.parametrize("name", [name for name in all_methods() if name != "watershed-fcm"])
def test_stored_files_keep_their_meaning(name):
    model = fs.load_recipe(recipe_fixtures.stored(f"{name}.json"))
    labels = recipe_fixtures.labels_of(model)
    np.testing.assert_array_equal(labels, recipe_fixtures.read(name))


SPHERES = pictures.discs((18, 44, 44), [(21, 22, 22), (47, 22, 22)], 16, (4, 1, 1))
DISCS = ndi.label(pictures.discs())[0]


@pytest.mark.parametrize(
    ("kind", "image", "facts", "expected"),
    [
        ("", recipe_fixtures.read("image"), {}, recipe_fixtures.read("watershed-fcm")),
        ("-grey", pictures.grey(), {}, DISCS),
        ("-dark", 255 - pictures.grey(), {}, DISCS),
        ("-binary", pictures.discs(), {}, DISCS),
        (
            "-channels",
            np.stack([pictures.grey(1) // 8, pictures.grey()]),
            {"channel_axis": 0},
            DISCS,
        ),
        (
            "-volume",
            pictures.noisy(SPHERES),
            {"spacing": (4, 1, 1)},
            SPHERES * np.repeat([1, 2], 9)[:, None, None],
        ),
    ],
)
def test_version_1_models_of_objects_still_find_them(tmp_path, kind, image, facts, expected):
    model = fs.load_recipe(recipe_fixtures.FOLDER / f"watershed-fcm{kind}.json")
    labels = fs.segment(image, model, **facts).labels
    assert matched(labels, expected, 0.85) == labels.max() == expected.max()
    fs.save_recipe(model, tmp_path / "again.json")
    assert fs.load_recipe(tmp_path / "again.json") == model


def test_a_broken_version_1_model_is_refused(tmp_path):
    recipe = json.loads((recipe_fixtures.FOLDER / "watershed-fcm.json").read_text())
    del recipe["model"]["appearance"]["radius"]
    (tmp_path / "r.json").write_text(json.dumps(recipe))
    with pytest.raises(fs.InputError, match="'radius' is missing"):
        fs.load_recipe(tmp_path / "r.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_by_notepad(tmp_path, encoding):
    (tmp_path / "r.json").write_text(recipe_text(Recipe(fs.FCM(seed=4))), encoding, newline="\r\n")
    assert fs.load_recipe(tmp_path / "r.json") == fs.FCM(seed=4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 1, "method": "fcm", "paramters": {}}', "use 'parameters'"),
        ('{"version": 1, "method": "fcm", "parameters": {"fuziness": 2}}', "use 'fuzziness'"),
        ('{"version": 1, "method": "FCM", "parameters": {"self": 2}}', "'self' is unknown"),
        ('{"version": 1, "method": "fcm", "parameters": {"tol": NaN}}', "finite"),
        ('{"version": 1, "method": "fcm", "method": "otsu"}', "given 2 times"),
        ('{"version": 1, "method": "os.system"}', "no method 'os.system'"),
        ('{"version": 4, "steps": []}', "version 4.*Update"),
        ('{"method": "fcm"}', "'version' is missing"),
        ('{"version": 1,\n "method": “fcm”}', "line 2, column 12"),
        ("[]", "JSON object"),
        pytest.param("[" * 100_000, "JSON", id="nested"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text, "utf-8")
    with pytest.raises(fs.InputError, match=cause):
        fs.load_recipe(tmp_path / "r.json")


def test_an_edited_model_is_checked(tmp_path):
    recipe = recipe_to_dict(Recipe.of(fs.fit(pictures.colour(), fs.FCM(n_classes=2))))
    recipe["model"]["centres"][0].pop()
    (tmp_path / "r.json").write_text(json.dumps(recipe))
    with pytest.raises(fs.InputError, match="2 rows of 3"):
        fs.load_recipe(tmp_path / "r.json")
