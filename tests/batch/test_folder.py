"""What a folder run writes."""

import nibabel
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.methods.registry import all_methods
from tests import pictures
from tests.batch.folders import contents, fill, names

FCM = fs.FCM(n_classes=2)


@pytest.fixture
def images(tmp_path):
    return fill(tmp_path / "images")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def table_in(out):
    return pd.read_csv(out / "measurements.csv")


@pytest.mark.parametrize("name", all_methods())
def test_labels_equal_those_of_segment(images, out, name, tmp_path):
    method = all_methods()[name]()
    tifffile.imwrite(tmp_path / "strokes.tif", pictures.strokes())
    tifffile.imwrite(tmp_path / "seeds.tif", pictures.seeds())
    reading = Reading(
        scribbles=tmp_path / "strokes.tif" if method.needs_scribbles else None,
        seeds=tmp_path / "seeds.tif" if method.needs_seeds else None,
    )
    assert run_folder([images], method, out, reading=reading).headline == "3 segmented."
    expected = pictures.segment(pictures.grey(1), method).labels
    np.testing.assert_array_equal(tifffile.imread(out / "01_labels.tif"), expected, strict=True)
    assert fs.load_recipe(out / "recipe.json") == method


def test_all_outputs_of_a_calibrated_stack(tmp_path, out):
    stack = np.stack([pictures.grey(seed) for seed in range(5)])
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 3}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    run_folder([tmp_path / "a.tif"], FCM, out, extras=Extras(memberships=True, overlays=True))
    outputs = ["a_labels.tif", "a_memberships.tif", "a_overlay.png"]
    assert names(out) == outputs
    bright = table_in(out).iloc[1]
    assert (bright["file"], bright["unit"], bright["label"]) == ("a.tif", "µm", 2)
    assert bright["volume"] == 5 * pictures.discs().sum() * 3 * 0.5 * 0.5
    memberships = tifffile.imread(out / "a_memberships.tif")
    np.testing.assert_array_equal(memberships.swapaxes(0, 1), fs.segment(stack, FCM).memberships)
    with PIL.Image.open(out / "a_overlay.png") as overlay:
        assert overlay.size == (96, 64)


def test_fitting_once_keeps_class_numbers(tmp_path, out):
    levels = {"a": (20, 120), "b": (120, 220)}
    for name, (dark, bright) in levels.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", pictures.noisy(pictures.discs(), dark, bright))
    (tmp_path / "broken.tif").write_bytes(b"II*\0")
    summary = run_folder([tmp_path], fs.FCM(n_classes=3), out, fit="once")
    assert summary.headline == "2 segmented, 1 failed."
    np.testing.assert_array_equal(tifffile.imread(out / "a_labels.tif"), pictures.discs() + 1)
    np.testing.assert_array_equal(tifffile.imread(out / "b_labels.tif"), pictures.discs() + 2)
    again = run_folder([tmp_path], out / "recipe.json", out)
    assert again.headline == "2 already done, 1 failed."
    refitted = run_folder([tmp_path], out / "recipe.json", out, fit="each")
    assert [report.count for report in refitted.reports] == [3, 3, 0]
    assert isinstance(fs.load_recipe(out / "recipe.json"), fs.Model)
    assert fs.load_recipe(out / "recipe_used.json") == fs.FCM(n_classes=3)


@pytest.mark.parametrize("other", [pictures.colour(), pictures.grey() * np.uint16(257)])
def test_fitting_once_refuses_a_mixture(images, out, other):
    tifffile.imwrite(images / "other.tif", other)
    with pytest.raises(fs.InputError, match=r"both 00\.tif .* and other\.tif"):
        run_folder([images], FCM, out, fit="once")


def test_a_model_of_another_intensity_scale_is_pointed_out(images, out):
    tifffile.imwrite(images / "deep.tif", pictures.grey() * np.uint16(257))
    summary = run_folder([images], fs.fit(pictures.grey(), FCM), out)
    assert "deep.tif fell wholly into one class" in summary.notes[0]


def test_a_messy_folder(images, out):
    for name in ("notes.txt", "Thumbs.db", "raw.mrxs", "._00.tif"):
        (images / name).write_bytes(b"not an image")
    (images / "cut.tif").write_bytes((images / "00.tif").read_bytes()[:2000])
    PIL.Image.fromarray(pictures.colour()).save(images / "00.png")
    tifffile.imwrite(images / "Zellkern é, 1.TIF", pictures.grey())
    tifffile.imwrite(images / "=1+1.tif", pictures.grey())
    tifffile.imwrite(images / "blank.tif", np.zeros((20, 20), np.uint8))
    summary = run_folder([images], FCM, out)
    assert [report.input.name for report in summary.failures] == ["cut.tif"]
    assert [report.input.name for report in summary.reports if report.notes] == ["blank.tif"]
    assert summary.notes[0].startswith("1 file(s) such as raw.mrxs were skipped")
    stems = ["00_png", "00_tif", "01", "02", "=1+1", "Zellkern é, 1", "blank"]
    assert names(out) == [f"{stem}_labels.tif" for stem in stems]
    means = table_in(out).groupby("file")[["mean_intensity", "mean_intensity_r"]].max().round(-1)
    assert means.loc["'=1+1.tif", "mean_intensity"] == 180
    assert means.loc["Zellkern é, 1.TIF", "mean_intensity"] == 180
    assert means.loc["00.png", "mean_intensity_r"] == 220


def test_equal_names_in_different_folders(tmp_path, out):
    wells = [fill(tmp_path / name, 1) for name in ("A1", "A2")]
    run_folder([*wells, wells[0] / "00.tif"], FCM, out)
    assert names(out) == ["A1_00_labels.tif", "A2_00_labels.tif"]
    assert list(table_in(out)["file"].unique()) == ["A1/00.tif", "A2/00.tif"]


def test_a_later_run_on_equal_names_overwrites_nothing(tmp_path, out):
    for name in ("A1", "A2"):
        run_folder([fill(tmp_path / name, 1)], FCM, out)
    assert len(list(out.glob("*_labels.tif"))) == 2
    assert list(table_in(out)["file"].unique()) == ["A1/00.tif", "A2/00.tif"]


def test_output_folder_is_the_input_folder(images):
    tifffile.imwrite(images / "00_labels.tif", pictures.grey(9))
    before = contents(images)
    extras = Extras(memberships=True, overlays=True)
    assert run_folder([images], FCM, images, extras=extras).headline == "4 segmented."
    after = contents(images)
    assert before.items() <= after.items()
    globbed = sorted(images.glob("*.*"))
    for inputs in ([images], globbed):
        assert run_folder(inputs, FCM, images, extras=extras).headline == "4 already done."
    assert contents(images) == after
    assert run_folder([images], FCM, images / "elsewhere").headline == "4 segmented."


def brain(path, affine=None):
    tissues = np.zeros((12, 14, 10), np.int16)
    tissues[2:10, 2:12, 2:8] = 400
    tissues[4:8, 4:10, 3:6] = 900
    affine = np.diag([-2, 2, 3, 1]) if affine is None else affine
    path.parent.mkdir(exist_ok=True)
    nibabel.Nifti1Image(tissues, affine).to_filename(path)
    return tissues


@pytest.mark.parametrize("way", ["nonzero", "masks/t1.nii", "masks", "images"])
def test_a_brain_inside_its_mask(tmp_path, out, way):
    tissues = brain(tmp_path / "images/t1.nii.gz")
    brain(tmp_path / ("images/t1_mask.nii.gz" if way == "images" else "masks/t1.nii"))
    reading = Reading(nonzero=True) if way == "nonzero" else Reading(mask=tmp_path / way)
    summary = run_folder([tmp_path / "images"], FCM, out, reading=reading, extras=Extras(True))
    assert summary.headline == "1 segmented."
    labels = nibabel.load(out / "t1_labels.nii.gz")
    np.testing.assert_array_equal(labels.dataobj, tissues // 400)
    np.testing.assert_array_equal(labels.affine, np.diag([-2, 2, 3, 1]))
    memberships = nibabel.load(out / "t1_memberships.nii.gz").get_fdata()
    np.testing.assert_allclose(memberships[..., 1], tissues == 900, atol=1e-3)
    assert table_in(out)["volume"].tolist() == [(480 - 72) * 12, 72 * 12]


def test_masks_that_do_not_belong(tmp_path, out):
    for name in ("images/a", "images/b", "images/c", "masks/c_mask", "masks/c_mask.ome"):
        brain(tmp_path / f"{name}.nii")
    brain(tmp_path / "masks/c_mask.nii.gz")
    brain(tmp_path / "masks/a.nii", nibabel.affines.from_matvec(np.diag([-2, 2, 3]), [99, 0, 0]))
    summary = run_folder([tmp_path / "images"], FCM, out, reading=Reading(mask=tmp_path / "masks"))
    causes = ("do not overlap", "no mask", "could be c_mask.nii and c_mask.nii.gz")
    assert all(cause in o.error for cause, o in zip(causes, summary.reports, strict=True))
    assert names(out) == []


def test_axes_and_spacing_given_by_the_user(tmp_path, out):
    frames = np.broadcast_to(pictures.grey(), (5, 2, 64, 96))
    tifffile.imwrite(tmp_path / "a.tif", frames, photometric="minisblack")
    assert "--axes" in run_folder([tmp_path], FCM, out).failures[0].error
    run_folder([tmp_path], FCM, out, reading=Reading(axes="tcyx", spacing=(0.5,), unit="mm"))
    bright = table_in(out).query("label == 2")
    assert bright["frame"].tolist() == [0, 1, 2, 3, 4]
    assert set(bright["area"]) == {pictures.discs().sum() / 4}


def test_transparent_pixels_get_no_label(tmp_path, out):
    alpha = np.full((64, 96), 255, np.uint8)
    alpha[:5] = 0
    PIL.Image.fromarray(np.dstack([pictures.grey(), alpha])).save(tmp_path / "a.png")
    run_folder([tmp_path], FCM, out, extras=Extras(overlays=True))
    expected = (pictures.discs() + 1) * (alpha > 0)
    np.testing.assert_array_equal(tifffile.imread(out / "a_labels.tif"), expected)


def test_what_cannot_start_is_refused(images, tmp_path, out):
    with pytest.raises(fs.InputError, match="no memberships"):
        run_folder([images], fs.Otsu(), out, extras=Extras(memberships=True))
    with pytest.raises(fs.InputError, match="sub-folders are searched only for DICOM"):
        run_folder([tmp_path], FCM, out)
    assert not out.exists()


@pytest.mark.parametrize("masks", ["one file", "a file each"])
def test_each_position_of_a_file_gets_its_own_mask(tmp_path, out, masks):
    def write_positions(path, planes):
        with tifffile.TiffWriter(path, ome=True) as writer:
            for name, plane in zip("AB", planes, strict=True):
                writer.write(plane, metadata={"Name": name})

    write_positions(tmp_path / "a.ome.tif", [pictures.grey()] * 2)
    (tmp_path / "masks").mkdir()
    planes = [(np.indices((64, 96))[0] < rows).astype(np.uint8) for rows in (30, 50)]
    if masks == "one file":
        write_positions(tmp_path / "masks/a.ome.tif", planes)
    else:
        for name, plane in zip("AB", planes, strict=True):
            tifffile.imwrite(tmp_path / f"masks/a_{name}_labels.tif", plane)
    table = fs.run(tmp_path, FCM, out, mask=tmp_path / "masks")
    assert table.groupby("file")["count"].sum().tolist() == [30 * 96, 50 * 96]
