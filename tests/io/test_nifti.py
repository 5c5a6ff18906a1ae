"""NIfTI, against nibabel."""

import gzip

import nibabel
import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg import InputError
from napari_fuzzyseg.io.files import read_image, write_image

OBLIQUE = np.array([[0, -0.9, 0, 40], [1.2, 0, 0, -7], [0, 0, 3, 12], [0, 0, 0, 1]])


def values(*shape):
    return np.random.default_rng(0).integers(0, 65535, shape, np.uint16)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(
    ("shape", "axes", "spacing"),
    [
        ((7, 6, 3), "ZYX", (3, 0.9, 1.2)),
        ((7, 6, 5, 1), "ZYX", (3, 0.9, 1.2)),
        ((7, 6, 5, 2), "TZYX", (3, 0.9, 1.2)),
        ((7, 1, 5), "YX", (3, 1.2)),
        ((7, 6, 5, 1, 2), "CZYX", (3, 0.9, 1.2)),
    ],
)
def test_nifti_keeps_voxels_and_affine(tmp_path, kind, shape, axes, spacing):
    volume = kind(values(*shape), OBLIQUE)
    volume.header.set_slope_inter(2, -1000)
    volume.header["descrip"] = "a patient's name"
    volume.to_filename(tmp_path / "a.nii.gz")
    image = read_image(tmp_path / "a.nii.gz")
    assert (image.axes, image.spacing, image.unit) == (axes, spacing, "mm")
    first = image.data[0] if "C" in axes else image.data
    write_image(tmp_path / "b.nii.gz", image.with_data((first > 60000).astype(np.uint8)))
    before, after = (nibabel.load(tmp_path / name) for name in ("a.nii.gz", "b.nii.gz"))
    expected = (before.get_fdata() > 60000)[(..., 0) if "C" in axes else ...]
    np.testing.assert_array_equal(after.get_fdata().squeeze(), expected.squeeze())
    np.testing.assert_array_equal(after.affine, before.affine)
    assert (after.shape[:3], after.get_data_dtype()) == (shape[:3], np.uint8)
    assert after.header["descrip"] == b""


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_truncated_file_is_refused(tmp_path, name, share):
    nibabel.Nifti1Image(values(20, 30, 8), OBLIQUE).to_filename(path := tmp_path / name)
    read_image(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


def test_absurd_nifti_is_refused(tmp_path):
    header = nibabel.Nifti1Image(values(2, 2, 2), OBLIQUE).header
    header.set_data_shape((30_000,) * 3)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(100)))
    with pytest.raises(InputError, match="declares 30000 × 30000 × 30000"):
        read_image(tmp_path / "a.nii.gz")


def saved(path, data, affine=OBLIQUE, **fields):
    volume = nibabel.Nifti1Image(data, affine)
    for name, value in fields.items():
        volume.header[name] = value
    nibabel.Nifti1Image(data, None, volume.header).to_filename(path)
    return path


@pytest.mark.parametrize("stored", [np.int16, np.uint8, np.float32])
def test_labels_stored_with_a_slope_or_as_floats_are_whole(tmp_path, stored):
    labels = values(7, 6, 5) % 100
    nibabel.Nifti1Image(labels * 1.0, OBLIQUE, dtype=stored).to_filename(tmp_path / "a.nii")
    table = fs.measure(fs.read(tmp_path / "a.nii"))
    assert table.label.tolist() == np.unique(labels[labels > 0]).tolist()
    assert table.volume_ml.sum() == pytest.approx(np.count_nonzero(labels) * 3.24e-3)


@pytest.mark.filterwarnings("ignore:.*two classes are not separated")  # Otsu on plain noise
def test_nan_is_no_label_and_outside_a_mask(tmp_path):
    scan = fs.read(saved(tmp_path / "a.nii", values(7, 6, 5)))
    mask = np.where(values(7, 6, 5) > 30000, 1, np.nan)
    read = fs.read(saved(tmp_path / "b.nii", mask))
    assert fs.measure(read, scan)["count"].tolist() == [np.nansum(mask)]
    np.testing.assert_array_equal(fs.segment(scan, fs.Otsu(), mask=read).labels > 0, mask.T == 1)


@pytest.mark.parametrize(
    ("fields", "note", "spacing", "coordinates"),
    [
        ({"pixdim": [1] * 8}, "The affine was used", (3, 0.9, 1.2), "patient"),
        ({"qform_code": 1, "qoffset_x": 0}, "qform and sform", (3, 0.9, 1.2), "patient"),
        ({"sform_code": 0}, "no unit", (3, 0.9, 1.2), "image"),
        ({"srow_x": 0, "qform_code": 1}, "degenerate", (3, 0.9, 1.2), "patient"),
    ],
)
def test_doubtful_geometry_is_noted(tmp_path, fields, note, spacing, coordinates):
    with pytest.warns(fs.SegmentationWarning, match=note):
        image = fs.read(saved(tmp_path / "a.nii", values(7, 6, 5), **fields))
    assert (image.spacing, image.coordinates) == (pytest.approx(spacing), coordinates)


def test_frame_interval_in_milliseconds(tmp_path):
    pixdim = [1, 1.2, 0.9, 3, 800, 1, 1, 1]
    path = saved(tmp_path / "a.nii", values(7, 6, 5, 2), pixdim=pixdim, xyzt_units=2 + 16)
    assert fs.read(path).frame_interval == 0.8


@pytest.mark.parametrize(("axes", "shape"), [("CYX", (7, 6, 1)), ("TYX", (7, 6, 5))])
def test_labels_of_renamed_axes_keep_the_affine(tmp_path, axes, shape):
    image = fs.read(saved(tmp_path / "a.nii", values(7, 6, 5)), axes=axes)
    fs.write(tmp_path / "b.nii", np.ones(image.label_shape, "u1"), like=image)
    written = nibabel.load(tmp_path / "b.nii")
    assert (written.shape, written.header.get_intent()[0]) == (shape, "label")
    np.testing.assert_allclose(written.affine, OBLIQUE, atol=1e-6)


def test_intensities_are_not_marked_as_labels(tmp_path):
    image = fs.read(saved(tmp_path / "a.nii", values(7, 6, 5)))
    fs.write(tmp_path / "b.nii", image.data, like=image)
    assert nibabel.load(tmp_path / "b.nii").header.get_intent()[0] == "none"


def test_a_scans_memberships_come_back_as_channels(tmp_path):
    scan = fs.Image(np.zeros((5, 6, 7)), spacing=(3, 1, 2), unit="mm", coordinates="patient")
    memberships = np.random.default_rng(0).random((2, 5, 6, 7), np.float32)
    fs.write(tmp_path / "a.nii", memberships, like=scan)
    fs.write(tmp_path / "b.nii", fs.read(tmp_path / "a.nii"))
    again = fs.read(tmp_path / "b.nii")
    assert (again.axes, again.spacing) == ("CZYX", (3, 1, 2))
    assert np.array_equal(again.data, memberships)
    assert nibabel.load(tmp_path / "b.nii").shape == (7, 6, 5, 2)
