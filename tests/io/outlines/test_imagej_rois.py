import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from matplotlib.path import Path as Curve
from roifile import ROI_TYPE, ImagejRoi, roiwrite

import napari_fuzzyseg as fs
from tests.awkward_labels import awkward

SAMPLES = Path(__file__).parent / "from_imagej"


def decode(data):
    """The rings and the position of a ROI, by the byte offsets of ImageJ's RoiDecoder."""
    magic, kind, top, left, count = struct.unpack_from(">4s2xBxhh4xH", data)
    n_floats, position, second_header = struct.unpack_from(">i16xii", data, 36)
    assert (magic, kind) == (b"Iout", 1 if n_floats else 8)
    place = position, *struct.unpack_from(">iii", data, second_header + 4)
    if not n_floats:
        return [
            np.frombuffer(data, ">i2", 2 * count, 64).reshape(2, -1).T + np.array([left, top])
        ], place
    rings, steps = [], iter(np.frombuffer(data, ">f4", n_floats, 64))
    for step in steps:
        rings += [[]] * (step == 0).item()
        if step != 4:
            rings[-1].append((next(steps), next(steps)))
    return rings, place


def rois_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: decode(archive.read(name)) for name in archive.namelist()}


@pytest.mark.parametrize("seed", range(6))
def test_another_parser_fills_the_same_pixels(tmp_path, seed):
    labels = awkward(seed)
    fs.write(tmp_path / "RoiSet.zip", labels)
    centres = np.indices(labels.shape)[::-1].reshape(2, -1).T + 0.5
    filled = np.zeros(labels.size, int)
    for name, (rings, _) in rois_in(tmp_path / "RoiSet.zip").items():
        depth = sum(Curve(ring).contains_points(centres) for ring in rings)
        filled += depth % 2 * int(name.removesuffix(".roi").split("_")[0])
    assert np.array_equal(filled, labels.ravel())


@pytest.mark.parametrize(
    ("axes", "shape", "name", "place"),
    [
        ("YX", (), "1.roi", (0, 0, 0, 0)),
        ("ZYX", (3,), "1_z3.roi", (3, 0, 0, 0)),
        ("TYX", (3,), "1_t3.roi", (3, 0, 0, 0)),
        ("ZCYX", (3, 2), "1_z3.roi", (0, 0, 3, 1)),
        ("TZYX", (2, 3), "1_t2_z3.roi", (0, 0, 3, 2)),
    ],
)
def test_a_stack_has_positions_and_a_hyperstack_has_z_and_t(tmp_path, axes, shape, name, place):
    image = fs.Image(np.zeros((*shape, 5, 6)), axes)
    labels = np.zeros(image.label_shape, np.uint8)
    labels.flat[-1] = 1
    fs.write(tmp_path / "a.zip", labels, like=image)
    assert {name: at for name, (_, at) in rois_in(tmp_path / "a.zip").items()} == {name: place}


def test_each_type_covers_the_pixels_that_imagej_fills(tmp_path):
    masks = tifffile.imread(SAMPLES / "masks.tif")
    with zipfile.ZipFile(SAMPLES / "RoiSet.zip") as archive:
        paths = [archive.extract(name, tmp_path) for name in archive.namelist()]
    with pytest.warns(fs.SegmentationWarning, match="cut at the edge"):
        read = [fs.read(path, like=fs.Image(masks[0])).data for path in paths[:-4]]
    assert [int((one != mask).sum()) for one, mask in zip(read, masks, strict=True)] == [0] * 17
    with pytest.warns(fs.SegmentationWarning):
        union = fs.read(SAMPLES / "RoiSet.zip", like=fs.Image(masks[0]), kind="mask")
    assert np.array_equal(union, masks.max(axis=0))
    assert union.notes[0] == "4 outline(s) that are lines, points or text were left out."


def square(left=0, **fields):
    return ImagejRoi(roitype=ROI_TYPE.RECT, left=left, right=left + 2, bottom=2, **fields)


@pytest.mark.parametrize(
    ("axes", "fields", "planes"),
    [
        ("ZCYX", {}, [0, 1, 2]),
        ("ZCYX", {"position": 4}, [1]),
        ("ZCYX", {"c_position": 2, "z_position": 3, "t_position": 1}, [2]),
        ("TCYX", {"c_position": 1, "z_position": 3, "t_position": 1}, [2]),
        ("ZCYX", {"name": "0005-0001-0001"}, [2]),
    ],
)
def test_positions_are_read_as_imagej_shows_them(tmp_path, axes, fields, planes):
    square(**fields).tofile(tmp_path / "a.roi")
    labels = fs.read(tmp_path / "a.roi", like=fs.Image(np.zeros((3, 2, 5, 6)), axes)).data
    assert np.flatnonzero(labels[:, 0, 0]).tolist() == planes
    assert labels.max() == 1


def test_groups_are_classes_and_strays_in_the_archive_are_passed_over(tmp_path):
    roiwrite(
        tmp_path / "a.zip", [square(3 * at, group=1 + at % 2, name=f"{at}") for at in range(3)]
    )
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("__MACOSX/._0.roi", "resource fork")
    labels = fs.read(tmp_path / "a.zip", like=fs.Image(np.zeros((5, 9))))
    assert labels.data[0, ::3].tolist() == [1, 2, 1]
    assert labels.class_names == {1: "Group 1", 2: "Group 2"}


@pytest.mark.parametrize("suffix", [".zip", ".geojson"])
@pytest.mark.parametrize("kind", ["objects", "classes"])
@pytest.mark.parametrize(("axes", "shape"), [("YX", ()), ("TYX", (2,)), ("ZTCYX", (3, 2, 2))])
def test_labels_and_names_come_back(tmp_path, suffix, kind, axes, shape):
    image = fs.Image(np.zeros((*shape, 37, 45)), axes, spacing=0.5, unit="um")
    labels, names = awkward(1, image.label_shape), {3: "Gefäß/ä 🔬", 7: "12"}
    fs.write(tmp_path / f"a{suffix}", labels, like=image, class_names=names, kind=kind)
    back = fs.read(tmp_path / f"a{suffix}", like=image)
    assert np.array_equal(back, labels)
    assert (back.class_names, back.spacing, back.unit) == (names, image.spacing, "µm")


@pytest.mark.parametrize("suffix", [".zip", ".geojson"])
def test_no_labels_and_far_ones_come_back(tmp_path, suffix):
    labels = np.zeros((2, 70_000), np.uint32)
    for value in (0, 100_000):
        labels[1, -3:] = value
        fs.write(tmp_path / f"a{suffix}", labels)
        assert np.array_equal(fs.read(tmp_path / f"a{suffix}", like=fs.Image(labels)), labels)
