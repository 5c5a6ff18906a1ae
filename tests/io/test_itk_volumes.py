"""NRRD and MHA against SimpleITK and handwritten headers, and round trips in NIfTI too."""

import numpy as np
import pytest
import SimpleITK
from scipy.spatial.transform import Rotation

import napari_fuzzyseg as fs
from napari_fuzzyseg.io.files import list_series

TURN = Rotation.from_euler("xyz", [0.3, -0.2, 1]).as_matrix()


def values(*shape):
    return np.random.default_rng(0).integers(0, 200, shape, np.uint8)


def volume(*shape):
    made, n = SimpleITK.GetImageFromArray(values(*shape), isVector=False), len(shape)
    direction = np.eye(4)
    direction[:3, :3] = TURN if n > 2 else Rotation.from_euler("z", 1).as_matrix()
    made.SetDirection(direction[:n, :n].ravel())
    made.SetSpacing([0.5, 0.75, 2, 1][:n])
    made.SetOrigin([10, -20, 30, 0][:n])
    return made


def nrrd(path, data, *lines):
    sizes = " ".join(map(str, data.shape[::-1]))
    header = ["NRRD0005", "type: uint8", f"dimension: {data.ndim}", f"sizes: {sizes}", *lines]
    path.write_bytes("\n".join([*header, "encoding: raw", "", ""]).encode() + data.tobytes())
    return path


@pytest.mark.parametrize("shape", [(6, 7), (5, 6, 7), (5, 1, 7), (2, 5, 6, 7)])
@pytest.mark.parametrize("suffixes", [("nrrd", "mha"), ("nhdr", "NRRD"), ("mhd", "MHA")])
def test_labels_get_the_grid_of_their_source(tmp_path, shape, suffixes):
    source = volume(*shape)
    source.SetMetaData("patient", "Secret")
    SimpleITK.WriteImage(source, path := tmp_path / f"tête.{suffixes[0]}")
    image = fs.read(path)
    np.testing.assert_array_equal(image.data, values(*shape).squeeze())
    for stem in ("é", "again"):
        fs.write(out := tmp_path / f"{stem}.{suffixes[1]}", image.data > 99, like=image)
    assert out.read_bytes() == out.with_stem("é").read_bytes()
    assert b"Secret" not in out.read_bytes()
    written = SimpleITK.ReadImage(out.rename(out.with_suffix(out.suffix.lower())))
    np.testing.assert_array_equal(SimpleITK.GetArrayFromImage(written), values(*shape) > 99)
    for fact in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(written, fact)() == pytest.approx(getattr(source, fact)())


def test_formats_agree_on_the_affine(tmp_path):
    for name in ("a.nii", "a.nrrd", "a.mha"):
        SimpleITK.WriteImage(volume(5, 6, 7), tmp_path / name)
        image = fs.read(tmp_path / name)
        assert (image.coordinates, image.unit) == ("patient", "mm")
        place = volume(5, 6, 7).TransformIndexToPhysicalPoint((3, 2, 1))
        assert (image.affine @ [1, 2, 3, 1])[2::-1] == pytest.approx(place, abs=1e-4)


def test_ras_space_and_units(tmp_path):
    space = ["space: right-anterior-superior", "space directions: (1,0,0) (0,2,0) (0,0,3)"]
    more = ["space origin: (4,5,6)", 'space units: "um" "um" "um"']
    image = fs.read(nrrd(tmp_path / "a.nrrd", values(2, 3, 5), *space, *more))
    assert image.affine[:3].tolist() == [[3, 0, 0, 6], [0, -2, 0, -5], [0, 0, -1, -4]]
    assert image.unit == "µm"
    assert not fs.read(nrrd(tmp_path / "b.nrrd", values(2, 3, 5))).is_calibrated


def test_layers_of_a_slicer_segmentation_are_flattened(tmp_path):
    layers = np.zeros((2, 3, 5, 2), "u1")
    layers[0, ..., 0], layers[:, 0, :, 1] = 1, 1
    lines = ["kinds: list domain domain domain", "space: left-posterior-superior"]
    lines += ["space directions: none (1,0,0) (0,1,0) (0,0,1)"]
    lines += [f"Segment{n}_{key}" for n in (0, 1) for key in ("ID:=s", f"Layer:={n}")]
    with pytest.warns(fs.SegmentationWarning, match="overlap in 5 voxels|numbered"):
        image = fs.read(nrrd(tmp_path / "a.seg.nrrd", layers, *lines))
    assert fs.measure(image)["count"].tolist() == [10, 10]


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.nii.gz"])
@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "CYX", "YXS", "CZYX", "TZYX", "CTZYX"])
@pytest.mark.parametrize("coordinates", ["stage", "image"])
def test_microscope_image_keeps_place_size_and_axes(tmp_path, name, axes, coordinates):
    affine = np.diag([300, 200, 100, 1.0])
    affine[1:3, 3] = (5000, -700) if coordinates == "stage" else 0
    data, interval = values(*(6, 2, 4, 5, 3)[-len(axes) :]), 1.5 if "T" in axes else None
    image = fs.Image(data, axes, affine=affine, unit="nm", frame_interval=interval)
    fs.write(tmp_path / name, image.replace(coordinates=coordinates))
    back = fs.read(tmp_path / name)
    assert (back.axes, back.coordinates, back.frame_interval) == (axes, coordinates, interval)
    assert not back.is_labels
    nanometres = {"nm": 1, "µm": 1000}[back.unit]
    np.testing.assert_allclose(back.affine[1:3] * nanometres, affine[1:3], 1e-6)
    np.testing.assert_array_equal(back.data, data, strict=True)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.nii"])
def test_no_size_is_invented(tmp_path, name):
    fs.write(tmp_path / name, values(5, 6, 7) % 3)
    back = fs.read(tmp_path / name)
    assert (back.is_calibrated, back.coordinates, back.is_labels) == (False, "image", True)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.95])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd"])
def test_truncated_file_is_refused(tmp_path, name, compressed, share):
    SimpleITK.WriteImage(volume(10, 20, 30), tmp_path / name, compressed)
    path = list_series(tmp_path / name)[0].files[-1]
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(fs.InputError, match="truncated"):
        fs.read(tmp_path / name)
