"""A pixel size is read wherever a file states it, and is never invented."""

import numpy as np
import PIL.Image
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg import Image
from napari_fuzzyseg.io.files import read_image
from tests.io.tiff import samples
from tests.io.tiff.samples import indices, values


def imagej(**notes):
    return {"imagej": True, "resolution": (4, 2), "metadata": {"axes": "ZYX", **notes}}


def ome(**sizes):
    return {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.25, **sizes}}


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        (imagej(unit="um", spacing=3), (3, 0.5, 0.25), "µm"),
        (imagej(unit=r"\u00B5m"), (1, 0.5, 0.25), "µm"),
        (imagej(unit="micron", zunit="nm", spacing=200), (0.2, 0.5, 0.25), "µm"),
        (ome(PhysicalSizeY=0.5, PhysicalSizeZ=3), (3, 0.5, 0.25), "µm"),
        (ome(PhysicalSizeZ=0.002, PhysicalSizeZUnit="mm"), (2, 0.25, 0.25), "µm"),
        ({"resolution": (100, 50), "resolutionunit": "centimeter"}, (0.01, 0.02, 0.01), "cm"),
        (imagej(unit="um", spacing=3) | {"imagej": False}, (3, 0.5, 0.25), "µm"),
        ({"resolution": (4, 2)}, (1, 1, 1), None),
        ({"resolution": (400, 400)}, (0.0025,) * 3, "in"),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, (1, 1, 1), None),
    ],
)
def test_tiff_spacing(tmp_path, options, spacing, unit):
    tifffile.imwrite(tmp_path / "a.tif", values(5, 20, 30), **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing, image.unit) == (pytest.approx(spacing), unit)


METASERIES = (
    '<MetaData><PlaneInfo><prop id="spatial-calibration-state" type="bool" value="{}"/>'
    '<prop id="spatial-calibration-x" type="float" value="0.5"/>'
    '<prop id="spatial-calibration-y" type="float" value="0.5"/>'
    '<prop id="spatial-calibration-units" type="string" value="um"/></PlaneInfo></MetaData>'
)


def text_tag(code, text):
    return {"extratags": [(code, 2, None, text, False)]}


@pytest.mark.parametrize(
    ("options", "size", "unit"),
    [
        ({"description": "Aperio Image Library|MPP = 0.499|Left = 2"}, 0.499, "µm"),
        ({"description": METASERIES.format("on"), "software": "MetaSeries"}, 0.5, "µm"),
        ({"description": METASERIES.format("off"), "software": "MetaSeries"}, 1, None),
        (text_tag(34682, "[Scan]\r\nPixelWidth=5e-009\r\nPixelHeight=5e-009"), 0.005, "µm"),
        (text_tag(34118, "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 2.5 nm\r\n"), 2.5, "nm"),
    ],
)
def test_a_makers_own_pixel_size(tmp_path, options, size, unit):
    tifffile.imwrite(tmp_path / "a.tif", values(20, 30), metadata=None, **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing, image.unit, image.notes) == ((size, size), unit, ())


@pytest.mark.parametrize(("is_calibrated", "size", "unit"), [(1, 0.325, "µm"), (0, 1, None)])
def test_metamorph_calibration(tmp_path, is_calibrated, size, unit):
    samples.write_stk(tmp_path / "a.stk", values(20, 30), 0.325, "um", is_calibrated)
    image = read_image(tmp_path / "a.stk")
    assert (image.spacing, image.unit) == ((size, size), unit)


@pytest.mark.parametrize(
    ("count", "per"), [(300, "inch"), (118.11, "centimeter"), (400, "none"), (0.01, "centimeter")]
)
def test_a_print_setting_is_no_pixel_size(tmp_path, count, per):
    tifffile.imwrite(tmp_path / "a.tif", indices(), resolution=(count, count), resolutionunit=per)
    image = read_image(tmp_path / "a.tif")
    assert (image.is_calibrated, len(image.notes)) == (False, 1)


@pytest.mark.parametrize(("per_cm", "n_notes"), [(40_000, 0), (10_000, 1)])
def test_a_size_stated_twice(tmp_path, per_cm, n_notes):
    tags = {"resolution": (per_cm, per_cm), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "a.tif", values(5, 20, 30), **tags, **ome(PhysicalSizeZ=2))
    image = read_image(tmp_path / "a.tif")
    assert image.spacing == (2, 0.25, 0.25)
    assert ["two pixel sizes" in note for note in image.notes] == [True] * n_notes


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_an_unknown_depth_is_noted_and_never_written(tmp_path, name, axes):
    tifffile.imwrite(tmp_path / "a.tif", values(5, 20, 30), **ome(axes=axes))
    assert len(read_image(tmp_path / "a.tif").notes) == (axes == "ZYX")
    with pytest.warns(UserWarning, match="0.25 µm along Z is assumed"):
        image = fs.read(tmp_path / "a.tif", axes="ZYX")
    assert image.with_axes("TYX").notes == Image.of(image, spacing=(2, 1, 1)).notes == ()
    fs.write(tmp_path / name, values(5, 20, 30), like=image)
    description = tifffile.tiffcomment(tmp_path / name)
    assert "spacing" not in description
    assert "PhysicalSizeZ" not in description
    again = read_image(tmp_path / name)
    assert (again.spacing, again.notes) == (image.spacing, image.notes)


def test_a_stated_size_keeps_every_digit(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", values(5, 20, 30), **ome(PhysicalSizeZ=0.1 + 0.2))
    assert read_image(tmp_path / "a.tif").spacing[0] == 0.1 + 0.2


def test_ome_planes_give_position_depth_and_interval(tmp_path):
    planes = [
        {"DeltaT": 500 * t, "DeltaTUnit": "ms", "PositionZ": 7 + 2 * z}
        | {"PositionX": 1.5, "PositionXUnit": "mm", "PositionY": -20}
        for t, z in np.ndindex(3, 5)
    ]
    tifffile.imwrite(tmp_path / "a.tif", values(3, 5, 20, 30), **ome(axes="TZYX", Plane=planes))
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing, image.frame_interval) == ((2, 0.25, 0.25), 0.5)
    np.testing.assert_allclose(image.affine[:3, 3], (7, -20, 1500))


@pytest.mark.parametrize("name", ["mask.png", "imagej.tif", "zero.ome.tif"])
def test_a_mask_without_a_position_fits_an_image_on_a_stage(tmp_path, name):
    for file, place in (("a.ome.tif", 900), ("zero.ome.tif", 0)):
        plane = {"PositionX": place, "PositionY": place}
        tifffile.imwrite(tmp_path / file, indices(), **ome(axes="YX", Plane=plane))
    PIL.Image.fromarray(indices()).save(tmp_path / "mask.png")
    keys = {"unit": "um"}
    tifffile.imwrite(
        tmp_path / "imagej.tif", indices(), imagej=True, resolution=(4, 4), metadata=keys
    )
    image = Image.of(fs.read(tmp_path / "a.ome.tif"), mask=fs.read(tmp_path / name))
    assert (image.coordinates, image.notes) == ("stage", ())
    np.testing.assert_array_equal(image.mask, indices())
