"""NIfTI, against nibabel and SimpleITK."""

import gzip

import nibabel
import numpy as np
import pytest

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
