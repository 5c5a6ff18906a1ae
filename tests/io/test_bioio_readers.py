"""The adapter is tested with a real reader, that of DeltaVision files."""

import struct
import sys

import bioio_dv
import mrc
import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.io import bioio_readers, files, formats
from tests.io.tiff.samples import values

STACK = values(2, 4, 20, 30)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a.dv"
    mrc.save(STACK, str(path), zAxisOrder="wz", metadata={"dx": 0.25, "dy": 0.5, "dz": 2})
    # The extended header, which mrc cannot write, has 8 integers and 32 floats for each plane.
    extended = np.zeros((2, 4, 40), "<f4")
    extended[..., 18:20] = [[(390, 435)], [(475, 525)]]  # the wavelengths, which name a channel
    content = bytearray(path.read_bytes())
    struct.pack_into("<i", content, 92, extended.nbytes)
    struct.pack_into("<hh", content, 128, 8, 32)
    path.write_bytes(content[:1024] + extended.tobytes() + content[1024:])
    return path


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.filterwarnings("ignore:.*two classes are not separated")  # Otsu on plain noise
def test_axes_sizes_and_channel_names(path, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(formats, "_LARGE_PIXELS", 1000)
    image = fs.read(path)
    assert (image.axes, image.spacing, image.unit) == ("CZYX", (2, 0.5, 0.25), "µm")
    assert image.channel_names == ("390/435", "475/525")
    assert isinstance(image.data, np.ndarray) != is_large
    np.testing.assert_array_equal(image.data, STACK)
    assert fs.run(path, fs.Otsu(), path.parent / "out")["count"].sum() == STACK[0].size


def test_each_scene_is_an_image(path, monkeypatch):
    read = bioio_dv.Reader._xarr_reformat
    monkeypatch.setattr(bioio_dv.Reader, "scenes", ("left", "right"))
    monkeypatch.setattr(
        bioio_dv.Reader,
        "_xarr_reformat",
        lambda self, delayed: read(self, delayed)[..., : 10 + self.current_scene_index],
    )
    assert [series.name for series in files.list_series(path)] == ["left", "right"]
    np.testing.assert_array_equal(fs.read(path, series="right").data, STACK[..., :11])


def test_a_suffix_that_only_its_reader_knows(path, monkeypatch):
    monkeypatch.setattr(bioio_readers, "_READERS", {})
    monkeypatch.setattr(
        bioio_readers, "_further_suffixes", bioio_readers._further_suffixes.__wrapped__
    )
    assert bioio_readers.FORMAT.recognises(path)
    (path.parent / "notes.md").touch()
    assert not bioio_readers.FORMAT.recognises(path.parent / "notes.md")


def test_a_missing_reader_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("bioio.plugins.get_plugins", lambda use_cache: {".dv": []})
    (tmp_path / "a.nd2").touch()
    with pytest.raises(fs.InputError, match="pip install bioio bioio-nd2"):
        fs.read(tmp_path / "a.nd2")
    monkeypatch.setitem(sys.modules, "bioio", None)
    with pytest.raises(fs.InputError, match="pip install bioio bioio-nd2"):
        fs.read(tmp_path / "a.nd2")


def test_a_damaged_file_is_not_blamed_on_the_reader(path):
    path.write_bytes(bytes(2000))
    with pytest.raises(fs.InputError, match="damaged"):
        fs.read(path)
