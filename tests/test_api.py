import numpy as np
import pytest

import napari_fuzzyseg as fs

HALVES = np.repeat([[60] * 8 + [120] * 8], 10, axis=0)


def test_fit_takes_images_from_a_generator():
    images = [HALVES, HALVES + 5]
    assert fs.fit((image for image in images), fs.Otsu()) == fs.fit(images, fs.Otsu())


@pytest.mark.parametrize(
    ("first", "second"), [("uint8", "uint16"), ("float32", "uint16"), ("bool", "uint8")]
)
def test_fit_refuses_types_whose_scales_may_differ(first, second):
    with pytest.raises(fs.InputError, match="one intensity scale") as refusal:
        fs.fit([HALVES.astype(first), HALVES.astype(second)], fs.Otsu())
    assert first in str(refusal.value)
    assert second in str(refusal.value)


@pytest.mark.parametrize(("first", "second"), [("float32", "float64"), (">u2", "int64")])
def test_fit_takes_types_that_differ_only_in_precision(first, second):
    model = fs.fit([HALVES.astype(first), HALVES.astype(second)], fs.Otsu())
    assert np.array_equal(fs.segment(HALVES, model).labels, HALVES // 60)


def test_an_image_brings_its_axes_and_spacing():
    channels = np.stack([HALVES, HALVES[:, ::-1]])
    image = fs.Image(channels, "CYX", spacing=(2, 0.5), unit="micron")
    labels = fs.segment(image, fs.KMeans(n_classes=2)).labels
    assert labels.shape == HALVES.shape
    assert fs.measure(labels, image)["area"].tolist() == [80, 80]
    assert fs.measure(image.with_data(labels))["area"].tolist() == [80, 80]
    assert fs.measure(labels, image, spacing=1.5)["area"].tolist() == [180, 180]
    assert fs.segment(image, fs.Otsu(), frame_axis=0).labels.shape == channels.shape


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.nii.gz"])
def test_written_labels_and_memberships_lie_like_their_image(tmp_path, name):
    image = fs.Image(np.stack([HALVES] * 5), spacing=(3, 2, 0.5), unit="mm")
    result = fs.segment(image, fs.FCM(n_classes=2))
    fs.write(tmp_path / name, result.labels, like=image)
    again = fs.read(tmp_path / name)
    assert (again.axes, again.spacing, again.unit) == ("ZYX", (3, 2, 0.5), "mm")
    assert np.array_equal(again, result.labels)
    fs.write(tmp_path / name, result.memberships, like=image)
    assert fs.read(tmp_path / name).spatial_shape == image.spatial_shape


def test_what_cannot_be_read_or_written_is_named(tmp_path):
    with pytest.raises(fs.InputError, match=r"Cannot read .*absent\.tif"):
        fs.read(tmp_path / "absent.tif")
    with pytest.raises(fs.InputError, match="cannot be written"):
        fs.write(tmp_path / "a.jpg", HALVES)
    with pytest.raises(fs.InputError, match=r"has shape \(16, 10\)"):
        fs.write(tmp_path / "a.tif", HALVES.T, like=fs.Image(HALVES))
    assert list(tmp_path.iterdir()) == []


def test_run_reports_a_broken_file_and_does_the_rest(tmp_path):
    fs.write(tmp_path / "good.tif", HALVES.astype(np.uint8))
    (tmp_path / "bad.tif").write_bytes(b"not a TIFF")
    with pytest.warns(fs.SegmentationWarning, match="bad.tif failed"):
        table = fs.run(tmp_path, fs.Otsu(), tmp_path / "out", spacing=0.5, unit="um")
    assert table[["file", "unit", "area"]].to_numpy().tolist() == [["good.tif", "µm", 20]] * 2
    with pytest.raises(fs.InputError, match=r"bad\.tif failed"):
        fs.run(tmp_path / "bad.tif", fs.Otsu(), tmp_path / "out")
