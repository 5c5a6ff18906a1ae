"""Each image of an acquisition is found once, with its own axes."""

import numpy as np
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg import InputError
from napari_fuzzyseg.io.files import list_series, read_image, read_layout
from tests.io.tiff import samples
from tests.io.tiff.samples import values


@pytest.mark.parametrize(
    ("shape", "options", "axes"),
    [
        ((20, 30), {"compression": "lzw"}, "YX"),
        ((20, 30), {"byteorder": ">", "bigtiff": True, "tile": (16, 16)}, "YX"),
        ((20, 30, 3), {"photometric": "rgb"}, "YXS"),
        ((3, 20, 30), {"photometric": "rgb", "planarconfig": "separate", "metadata": None}, "SYX"),
        ((20, 30, 5), {"photometric": "minisblack", "planarconfig": "contig"}, "YXC"),
        ((6, 20, 3), {"photometric": "minisblack"}, "ZYX"),
        ((6, 20, 30), {"metadata": None}, "ZYX"),
        ((3, 20, 30), {"imagej": True, "metadata": {"axes": "CYX"}}, "CYX"),
        ((2, 5, 3, 20, 30), {"imagej": True, "metadata": {"axes": "TZCYX"}}, "TZCYX"),
        ((6, 20, 30), {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}, "TYX"),
        ((2, 5, 20, 30), {"ome": True, "metadata": {"axes": "CZYX"}}, "CZYX"),
    ],
)
def test_tiff_axes_and_depth(tmp_path, shape, options, axes):
    tifffile.imwrite(tmp_path / "a.TIF", values(*shape), **options)
    image = read_image(tmp_path / "a.TIF")
    assert (image.axes, image.is_calibrated, image.notes) == (axes, False, ())
    np.testing.assert_array_equal(image.data, values(*shape), strict=True)


@pytest.mark.parametrize("shape", [(1, 20, 30), (20, 30, 1), (1, 1, 20, 30)])
def test_a_single_plane_is_2d(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", values(*shape))
    image = read_image(tmp_path / "a.tif")
    assert (image.axes, image.data.shape) == ("YX", (20, 30))


def test_planes_appended_one_by_one_are_a_stack(tmp_path):
    for plane in values(5, 20, 30):
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, values(5, 20, 30))


@pytest.mark.parametrize(("other", "n_images"), [((4, 6), 1), ((20, 31), 2), ((9, 4), 2)])
def test_a_further_image_is_listed_and_a_thumbnail_is_not(tmp_path, other, n_images):
    for shape in ((20, 30), other):
        tifffile.imwrite(tmp_path / "a.tif", values(*shape), append=True)
    shapes = [read_image(series).data.shape for series in list_series(tmp_path / "a.tif")]
    assert shapes == [(20, 30), other][:n_images]


def test_ome_images_have_their_own_axes_and_sizes(tmp_path):
    stated = [("A1", "YX", 0.5), ("A2", "YX", 0.25), ("A2", "TYX", 2)]
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for name, axes, size in stated:
            keys = {"Name": name, "axes": axes, "PhysicalSizeX": size}
            writer.write(values(*(2, 20, 30)[-len(axes) :]), metadata=keys)
    found = list_series(tmp_path / "a.ome.tif")
    assert [series.name for series in found] == ["A1", "A2 1", "A2 2"]
    assert [(i.axes, i.spacing[-1]) for i in map(read_image, found)] == [s[1:] for s in stated]


@pytest.mark.parametrize("companion", [False, True])
@pytest.mark.filterwarnings("ignore:.*two classes are not separated")  # Otsu on plain noise
def test_an_ome_acquisition_of_many_files_is_counted_once(tmp_path, companion):
    planes = values(4, 20, 30)
    files = list(zip([f"{name}.ome.tif" for name in "abcd"], planes, strict=True))
    samples.write_ome_set(tmp_path, {"A": dict(files[:2]), "BB": dict(files[2:])}, companion)
    listed = {name: list_series(tmp_path / name) for name, _ in files}
    assert len({(s.files, s.name) for found in listed.values() for s in found}) == 2
    image = read_image(tmp_path / "d.ome.tif")
    assert (image.axes, image.spacing) == ("CYX", (2, 2))
    np.testing.assert_array_equal(image.data, planes[2:])
    table = fs.run(tmp_path, fs.Otsu(), tmp_path / "out")
    assert table["count"].sum() == 2 * 20 * 30
    (tmp_path / "c.ome.tif").unlink()
    with pytest.raises(InputError, match="not beside it"):
        read_image(tmp_path / "d.ome.tif")


@pytest.mark.parametrize("n_files", [1, 2])
def test_micro_manager_positions_are_images(tmp_path, n_files):
    movie = values(2, 3, 2, 20, 30, dtype=np.uint8)
    summary = {"Prefix": "a", "Positions": 2, "Frames": 3, "Channels": 2, "Slices": 1}
    summary |= {"ChNames": ["DAPI", "GFP"], "Interval_ms": 1500}
    paths = [tmp_path / f"a_MMStack_Pos{number}.ome.tif" for number in range(n_files)]
    for number, path in enumerate(paths):
        keys = [key for key in np.ndindex(2, 3, 2) if key[0] % n_files == number]
        planes = {(c, 0, t, p): movie[p, t, c] for p, t, c in keys}
        samples.write_micro_manager(path, planes, summary, {"PixelSizeUm": 0.65})
    found = [series for path in paths for series in list_series(path)]
    for series, expected in zip(found, movie, strict=True):
        image = read_image(series)
        assert (image.axes, image.spacing, image.unit) == ("TCYX", (0.65, 0.65), "µm")
        assert (image.channel_names, image.frame_interval) == (("DAPI", "GFP"), 1.5)
        np.testing.assert_array_equal(image.data, expected)


def test_a_stopped_micro_manager_run_gives_its_whole_frames(tmp_path):
    movie = values(3, 2, 20, 30, dtype=np.uint8)
    planes = {(c, 0, t, 0): movie[t, c] for t, c in list(np.ndindex(3, 2))[:-1]}
    summary = {"Prefix": "a", "Positions": 1, "Frames": 10, "Channels": 2, "Slices": 1}
    samples.write_micro_manager(tmp_path / "a_MMStack.ome.tif", planes, summary, {"PixelSizeUm": 0})
    image = read_image(tmp_path / "a_MMStack.ome.tif")
    np.testing.assert_array_equal(image.data, movie[:2])
    assert "first 2" in image.notes[0]
    assert not image.is_calibrated


def test_lsm_positions_are_images(tmp_path):
    stack = values(2, 2, 4, 3, 20, 30)
    sizes = {"VoxelSizeX": 2e-7, "VoxelSizeY": 3e-7, "VoxelSizeZ": 1.5e-6}
    samples.write_lsm(tmp_path / "a.lsm", stack, TimeInterval=30, **sizes)
    for series, expected in zip(list_series(tmp_path / "a.lsm"), stack, strict=True):
        image = read_image(series)
        assert (image.axes, image.spacing, image.unit) == ("TZCYX", (1.5, 0.3, 0.2), "µm")
        assert (image.frame_interval, image.notes) == (30, ())
        np.testing.assert_array_equal(image.data, expected)


def test_the_layout_is_that_of_the_image(tmp_path):
    keys = {"axes": "TCYX", "unit": "nm", "finterval": 2, "tunit": "min", "Labels": [*"abcabc"]}
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, values(2, 3, 20, 30), imagej=True, resolution=(4, 2), metadata=keys)
    for image in (read_layout(path), read_image(path)):
        assert (image.axes, image.data.shape, image.spacing) == (
            "TCYX",
            (2, 3, 20, 30),
            (0.5, 0.25),
        )
        assert (image.unit, image.channel_names, image.frame_interval) == ("nm", (*"abc",), 120)
    path.write_bytes(b"no TIFF")
    assert read_layout(path) is None
