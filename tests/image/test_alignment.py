"""Images are brought onto one grid by their affines. nibabel's reorientation is the reference."""

from itertools import permutations, product

import dask.array as da
import nibabel
import numpy as np
import pytest
import SimpleITK
from nibabel.processing import resample_from_to
from numpy.testing import assert_allclose, assert_array_equal

import napari_fuzzyseg as fs
from napari_fuzzyseg.image.alignment import align

AFFINE = np.array([[-0.8, 0, 0, 30], [0, 0.7, 0, -20], [0, 0, 2.5, 5], [0, 0, 0, 1]])
SCAN = np.random.default_rng(0).integers(-500, 500, (14, 12, 8)).astype(np.int16)
ORGANS = np.zeros(SCAN.shape, np.uint8)
ORGANS[1:5, 2:9, 1:4], ORGANS[8:13, 6:10, 3:7] = 1, 2


@pytest.fixture
def stored(tmp_path):
    def store(volume):
        volume.to_filename(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.nii")
        return fs.read(path)

    return store


@pytest.fixture
def scan(stored):
    return stored(nibabel.Nifti1Image(SCAN, AFFINE))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_every_storage_order_measures_and_masks_alike(stored, scan, order):
    for signs in product((1, -1), repeat=3):
        organs = stored(nibabel.Nifti1Image(ORGANS, AFFINE).as_reoriented(np.c_[order, signs]))
        table = fs.measure(organs, scan)
        assert_allclose(table["mean_intensity"], [SCAN[n == ORGANS].mean() for n in (1, 2)])
        assert_allclose(table["volume"], [84 * 1.4, 80 * 1.4])
        assert_array_equal(fs.segment(scan, fs.Otsu(), mask=organs).labels > 0, ORGANS.T > 0)


def test_a_cropped_mask_is_put_back_exactly(stored, scan):
    crop = stored(nibabel.Nifti1Image(ORGANS, AFFINE).slicer[8:, 5:, 2:])
    assert_array_equal(fs.Image.of(scan, mask=crop).mask, 2 * (ORGANS.T == 2))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("angle", [0, 0.3])
def test_another_grid_is_resampled_with_a_note(stored, scan, angle, lazy):
    turn = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(angle), [-2.13, -2.21, -1.37])
    other = nibabel.Nifti1Image(
        np.random.default_rng(1).integers(0, 9, (40, 40, 9), np.uint8),
        AFFINE @ turn @ np.diag([0.6, 0.45, 1.3, 1]),
    )
    moving = stored(other)
    aligned = align(moving.replace(data=da.asarray(moving.data)) if lazy else moving, scan, "mask")
    expected = resample_from_to(other, (SCAN.shape, AFFINE), order=0, mode="grid-constant")
    assert_array_equal(aligned, expected.get_fdata().T)
    assert "resampled" in aligned.notes[0]
    with pytest.warns(fs.SegmentationWarning, match="mask .* resampled"):
        fs.segment(scan, fs.Otsu(), mask=moving)


def test_intensities_are_interpolated_and_are_nan_where_unknown():
    ramp = fs.Image(np.tile(np.arange(4, dtype=np.uint8), (2, 1)), affine=np.diag([1, 2, 1]))
    aligned = align(ramp, fs.Image(np.zeros((2, 9)), affine=np.eye(3)), "channel", labels=False)
    assert_array_equal(aligned.data[0], [0, 0.5, 1, 1.5, 2, 2.5, 3, np.nan, np.nan])


def test_images_that_do_not_overlap_are_refused(stored, scan):
    elsewhere = AFFINE.copy()
    elsewhere[2, 3] += 100
    with pytest.raises(fs.InputError, match="do not overlap"):
        fs.measure(stored(nibabel.Nifti1Image(ORGANS, elsewhere)), scan)


def test_labels_beyond_the_image_are_told_of(stored):
    part = stored(nibabel.Nifti1Image(SCAN, AFFINE).slicer[:7])
    with pytest.warns(fs.SegmentationWarning, match="48.8% of the labelled pixels lie outside"):
        table = fs.measure(stored(nibabel.Nifti1Image(ORGANS, AFFINE)), part)
    assert table["count"].tolist() == [84]


def test_a_single_slice_finds_its_place_in_a_volume(stored, scan):
    plane = stored(nibabel.Nifti1Image(ORGANS, AFFINE).slicer[:, 7:8])
    expected = ORGANS * (np.arange(12) == 7)[:, None]
    assert_array_equal(align(plane, scan, "mask"), expected.T)
    assert_array_equal(align(scan, plane, "scan"), SCAN[:, 7].T)


def test_units_are_converted_and_frames_kept():
    shift = np.array([[1, 0, 3], [0, 1, 0], [0, 0, 1.0]])
    series = fs.Image(np.zeros((2, 6, 4)), "TYX", affine=np.eye(3), unit="um")
    in_nm = fs.Image(np.ones((2, 3, 4)), "ZYX", affine=np.diag([1e3, 1e3, 1]) @ shift, unit="nm")
    assert_array_equal(align(in_nm, series, "mask").data[:, :, 0], [[0, 0, 0, 1, 1, 1]] * 2)


def test_images_without_a_position_need_one_shape_or_one_extent(scan):
    assert_array_equal(align(fs.Image(ORGANS.T), scan, "mask"), ORGANS.T)
    fine = fs.Image(np.zeros((4, 6)), spacing=0.5, unit="um")
    coarse = fs.Image(np.arange(6).reshape(2, 3), spacing=1, unit="um")
    assert_array_equal(align(coarse, fine, "mask"), np.kron(coarse.data, np.ones((2, 2))))
    with pytest.raises(fs.InputError, match="no position"):
        align(fs.Image(coarse.data), fine, "mask")


def test_nan_in_a_mask_is_outside():
    mask = np.where(ORGANS > 0, 1, np.nan)
    assert_array_equal(fs.segment(SCAN, fs.Otsu(), mask=mask).labels > 0, ORGANS > 0)


def test_labels_are_written_on_the_grid_of_another_image(stored, scan, tmp_path):
    turned = nibabel.Nifti1Image(ORGANS, AFFINE).as_reoriented([[2, -1], [0, 1], [1, -1]])
    fs.write(tmp_path / "out.nii.gz", stored(turned), like=scan)
    written = nibabel.load(tmp_path / "out.nii.gz")
    assert_array_equal(written.dataobj, ORGANS)
    assert_allclose(written.affine, AFFINE)


@pytest.mark.parametrize("labels", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_resampling_agrees_with_simpleitk(tmp_path, seed, labels):
    rng, volumes, images = np.random.default_rng(seed), [], []
    for name, shape in (("a.mha", (9, 11, 13)), ("b.mha", (1 if seed % 4 > 1 else 8, 12, 10))):
        volume = SimpleITK.GetImageFromArray(rng.integers(1, 99, shape).astype("f4"))
        turn = nibabel.eulerangles.euler2mat(*rng.normal(size=3) * (seed % 2))
        direction = turn[:, rng.permutation(3)] * rng.choice([-1, 1], 3)
        volume.SetDirection(direction.ravel())
        volume.SetSpacing(spacing := rng.uniform(0.5, 2, 3))
        volume.SetOrigin(direction @ (spacing * shape[::-1] / -2) + rng.random(3))  # no ties
        SimpleITK.WriteImage(volume, tmp_path / name)
        volumes.append(volume)
        images.append(fs.read(tmp_path / name))
    how = (SimpleITK.sitkNearestNeighbor, 0) if labels else (SimpleITK.sitkLinear, np.nan)
    expected = SimpleITK.Resample(*volumes, SimpleITK.Transform(), *how)
    aligned = align(*images, "mask", labels=labels)
    np.testing.assert_allclose(aligned.data, SimpleITK.GetArrayFromImage(expected).squeeze(), 1e-4)


def test_a_placed_crop_lies_within_an_image_that_has_no_position():
    image = fs.Image(np.zeros((4, 6)), spacing=0.5, unit="um")
    crop = fs.Image(np.ones((2, 3)), affine=[[0.5, 0, 1], [0, 0.5, 0.5], [0, 0, 1]], unit="um")
    assert_array_equal(align(crop, image, "mask"), np.pad(crop.data, [(2, 0), (1, 2)]))
