"""DICOM that pydicom wrote, against known values and SimpleITK's reader of series."""

import shutil
import sys

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
from pydicom import Dataset, FileMetaDataset, uid

import napari_fuzzyseg as fs
from napari_fuzzyseg.io.files import list_series

STORED = np.random.default_rng(0).integers(0, 2000, (6, 12, 16), np.uint16)
HU = STORED.astype(int) - 1000
SECRET = "Secret"
AXIAL, OBLIQUE = [1, 0, 0, 0, 1, 0], [0, 0.6, 0.8, -1, 0, 0]


def data_set(**fields):
    made = Dataset()
    made.update({key: value for key, value in fields.items() if value is not None})
    return made


def save(path, pixels, photometric="MONOCHROME2", rle=False, **fields):
    usual = {"SOPClassUID": uid.CTImageStorage, "SOPInstanceUID": uid.generate_uid()}
    made = data_set(**usual | fields, PatientName=SECRET, SeriesDescription=SECRET)
    made.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    if rle:
        made.compress(uid.RLELossless)
    path.parent.mkdir(parents=True, exist_ok=True)
    made.save_as(path, enforce_file_format=True)
    return path


def scan(folder, depths=range(0, 12, 2), prefix="IM", orientation=AXIAL, lean=0, **fields):
    """Write a series, with its files named against the order of its slices."""
    normal = np.cross(orientation[:3], orientation[3:])
    usual = {"SeriesInstanceUID": "1.2.3", "SeriesNumber": 2, "PixelSpacing": [0.5, 0.75]}
    usual |= {"RescaleSlope": 1, "RescaleIntercept": -1000, "ImageOrientationPatient": orientation}
    for n, depth in enumerate(depths):
        place = ([10, -20, 30] + depth * (normal + np.array([0, lean, 0]))).round(4).tolist()
        own = {key: value(n) if callable(value) else value for key, value in fields.items()}
        pixels = own.pop("pixels", STORED[n])
        save(folder / f"{prefix}{9 - n}", pixels, ImagePositionPatient=place, **usual | own)
    return folder


@pytest.mark.parametrize("orientation", [AXIAL, OBLIQUE])
@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_series_and_its_labels_lie_where_simpleitk_puts_them(tmp_path, orientation, name):
    folder = scan(tmp_path / "tête", orientation=orientation, rle=True)
    expected = SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    (folder / "notes.txt").write_text("no image")
    for image in (fs.read(folder), fs.read(folder / "IM7")):
        np.testing.assert_array_equal(image.data, HU)
        assert (image.spacing, image.unit) == (pytest.approx((2, 0.5, 0.75)), "mm")
    fs.write(tmp_path / name, HU > 0, like=image)
    written = SimpleITK.ReadImage(tmp_path / name)
    for fact in ("GetOrigin", "GetSpacing", "GetDirection", "GetSize"):
        assert getattr(written, fact)() == pytest.approx(getattr(expected, fact)(), abs=1e-5)


def test_each_slice_has_its_own_slope(tmp_path):
    image = fs.read(scan(tmp_path, RescaleSlope=lambda n: 1 + n / 2))
    np.testing.assert_allclose(image.data, STORED * (1 + np.arange(6) / 2)[:, None, None] - 1000)


def test_series_echoes_and_scouts_are_told_apart(tmp_path):
    scan(tmp_path, EchoNumbers=1)
    scan(tmp_path, prefix="E", EchoNumbers=2)
    scan(tmp_path, [0], "SCOUT", OBLIQUE, EchoNumbers=1)
    scan(tmp_path, [0, 3], "B", SeriesInstanceUID="1.2.4", SeriesNumber=5)
    names = {series.name or series.path.name for series in list_series(tmp_path)}
    assert names == {"series 2", "series 2-2", "series 5", "SCOUT9"}
    assert fs.read(tmp_path, series="series 5").spacing[0] == 3
    assert fs.read(tmp_path / "E5").data.shape == HU.shape
    assert fs.read(tmp_path / "SCOUT9").axes == "YX"
    with pytest.raises(fs.InputError, match="4 image"):
        fs.read(tmp_path)


def test_phases_are_frames(tmp_path):
    scan(tmp_path, prefix="A", AcquisitionNumber=2, RescaleIntercept=0)
    image = fs.read(scan(tmp_path, prefix="B", AcquisitionNumber=1))
    assert image.axes == "TZYX"
    np.testing.assert_array_equal(image.data, [HU, STORED])
    (tmp_path / "B7").unlink()
    with pytest.raises(fs.InputError, match="missing"):
        fs.read(tmp_path)


@pytest.mark.parametrize("depths", [[0, 2, 6, 8, 10], [0, 1, 2, 6, 10]])
def test_uneven_slices_keep_their_places(tmp_path, depths):
    scan(tmp_path, depths, pixels=lambda n: np.full((4, 4), 1000 + 10 * depths[n], "u2"))
    with pytest.warns(fs.SegmentationWarning, match="gaps are uneven, from . to 4 mm"):
        image = fs.read(tmp_path)
    assert image.data[:, 0, 0].tolist() == list(range(0, 101, round(10 * image.spacing[0])))


def test_duplicate_slice_is_left_out(tmp_path):
    shutil.copy(scan(tmp_path) / "IM7", tmp_path / "copy")
    with pytest.warns(fs.SegmentationWarning, match="1 duplicate"):
        np.testing.assert_array_equal(fs.read(tmp_path).data, HU)


def test_tilted_gantry_gives_the_true_volume(tmp_path):
    with pytest.warns(fs.SegmentationWarning, match="tilted by 26.6°"):
        image = fs.read(scan(tmp_path / "ct", lean=0.5))
    fs.write(tmp_path / "a.nii", np.ones(HU.shape, "u1"), like=image)
    table = fs.measure(fs.read(tmp_path / "a.nii"), image)
    assert table.volume_ml[0] == pytest.approx(HU.size * 2 * 0.5 * 0.75 / 1000)


def test_missing_pixel_size_is_not_invented(tmp_path):
    with pytest.warns(fs.SegmentationWarning, match="no single pixel size"):
        assert not fs.read(scan(tmp_path, PixelSpacing=None)).is_calibrated


def test_enhanced_file(tmp_path):
    frames = [
        data_set(
            PlanePositionSequence=[data_set(ImagePositionPatient=[0, 0, -3 * n])],
            PixelValueTransformationSequence=[data_set(RescaleSlope=n + 2, RescaleIntercept=n - 9)],
        )
        for n in range(6)
    ]
    shared = data_set(
        PlaneOrientationSequence=[data_set(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[data_set(PixelSpacing=[0.5, 0.75])],
    )
    groups = {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": frames,
    }
    image = fs.read(save(tmp_path / "a", STORED, SOPClassUID=uid.EnhancedCTImageStorage, **groups))
    n = np.arange(6)[:, None, None]
    np.testing.assert_allclose(image.data[::-1], STORED * (n + 2) + n - 9)
    assert (image.spacing, image.affine[0, 3]) == ((3, 0.5, 0.75), -15)


@pytest.mark.parametrize("dtype", ["u2", "u4"])
def test_dose_is_scaled_and_stacked_by_its_offsets(tmp_path, dtype):
    place = {"ImagePositionPatient": [0, 0, 5], "ImageOrientationPatient": AXIAL}
    grid = {"GridFrameOffsetVector": list(range(0, 24, 4)), "PixelSpacing": [1, 2]}
    dose = {"SOPClassUID": uid.RTDoseStorage, "DoseGridScaling": 0.01}
    made = pydicom.dcmread(path := save(tmp_path / "a", STORED, **place, **grid, **dose))
    made.PixelData, bits = STORED.astype(dtype).tobytes(), 8 * np.dtype(dtype).itemsize
    made.BitsAllocated, made.BitsStored, made.HighBit = bits, bits, bits - 1
    made.save_as(path)
    image = fs.read(path)
    np.testing.assert_allclose(image.data, STORED / 100, 1e-6)
    assert image.spacing == (4, 1, 2)


def test_radiograph_is_read_as_it_is_displayed(tmp_path):
    kind = uid.ComputedRadiographyImageStorage
    path = save(tmp_path / "a.dcm", STORED[0], "MONOCHROME1", SOPClassUID=kind, PixelSpacing=[1, 2])
    image = fs.read(path)
    np.testing.assert_array_equal(image.data, 65535 - STORED[0])
    assert (image.spacing, image.coordinates) == ((1, 2), "image")


def test_ultrasound_cine(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (5, 12, 16, 3), "u1")
    region = data_set(PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3)
    region.PhysicalDeltaX, region.PhysicalDeltaY = 0.02, 0.05
    fields = {"SOPClassUID": uid.UltrasoundMultiFrameImageStorage, "FrameTime": 40}
    path = save(tmp_path / "a", pixels, "RGB", SequenceOfUltrasoundRegions=[region], **fields)
    image = fs.read(path)
    assert (image.axes, image.spacing, image.frame_interval) == ("TYXS", (0.5, 0.2), 0.04)
    np.testing.assert_array_equal(image.data, pixels)


@pytest.mark.parametrize("rle", [False, True])
def test_truncated_slice_is_refused(tmp_path, rle):
    path = scan(tmp_path, rle=rle) / "IM7"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(fs.InputError, match="IM7 is truncated"):
        fs.read(tmp_path)


def test_folder_of_patients_and_other_images(tmp_path):
    given, out = tmp_path / "given", tmp_path / "out"
    for folder in (given, given / "p1", given / "p2" / "study" / "ct"):
        scan(folder)
    tifffile.imwrite(given / "a.tif", STORED[0])
    table = fs.run([given, given / "p1" / "IM7"], fs.Otsu(), out)
    names = {"a_labels.tif", *(f"{stem}_labels.nii.gz" for stem in ("given", "p1", "ct"))}
    assert (set(table.labels_file), len(table)) == (names, 8)
    header = nibabel.load(out / "p1_labels.nii.gz").header.binaryblock
    for content in [header, *(path.read_bytes() for path in out.rglob("*") if path.is_file())]:
        assert SECRET.encode() not in content


def test_dicomdir_stands_for_its_series(tmp_path):
    scan(tmp_path / "DICOM" / "S1")
    index = data_set(DirectoryRecordSequence=[])
    index.file_meta = FileMetaDataset()
    index.file_meta.MediaStorageSOPClassUID = uid.MediaStorageDirectoryStorage
    index.file_meta.MediaStorageSOPInstanceUID = uid.generate_uid()
    index.save_as(tmp_path / "DICOMDIR", implicit_vr=True, enforce_file_format=True)
    for path in (tmp_path, tmp_path / "DICOMDIR"):
        np.testing.assert_array_equal(fs.read(path).data, HU)


@pytest.mark.parametrize("name", ["SimpleITK", "pydicom"])
def test_missing_library_is_named(tmp_path, monkeypatch, name):
    scan(tmp_path)
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(fs.InputError, match=rf"{name}. Run: pip install .*\[medical\]"):
        fs.read(tmp_path)
