from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
import zarr

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.tiles import labelling as piece
from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation
from napari_fuzzyseg.engine.tiles.tiling import Tiles
from napari_fuzzyseg.image.image import Image
from tests.engine.test_fitting import counting
from tests.pictures import colour, discs, fit, grey, guides, noisy, segment

TRUTH = np.tile(discs(radius=12), (5, 4))
TWO = fs.FCM(n_classes=2)


def outputs(result):
    names = ("labels", "memberships", "uncertainty", "oversegmentation")
    return {name: getattr(result, name) for name in names} | dict(result.maps)


def assert_same(lazy, whole):
    declared, expected = outputs(lazy), outputs(whole)
    [computed] = dask.compute(declared)
    assert computed.keys() == expected.keys()
    for name, array in expected.items():
        if array is None:
            assert declared[name] is None
            continue
        assert isinstance(declared[name], da.Array)
        assert (declared[name].shape, declared[name].dtype) == (array.shape, computed[name].dtype)
        np.testing.assert_array_equal(computed[name], array, err_msg=name)


def in_tiles(data, model, tile_shape, **facts):
    """Force small tiles, where the choice for so small an image might be a single one."""
    tile_shape = None if model.method.needs_whole_frame else tile_shape
    return TiledSegmentation(Image.of(data, **facts), model, tile_shape=tile_shape).result()


def test_a_small_image_gives_the_in_memory_result(method):
    image = noisy(TRUTH, noise=20)
    lazy = segment(da.from_array(image, (50, 70)), method, TRUTH)
    assert_same(lazy, segment(image, method, TRUTH))


def test_colour_with_split_channels_and_a_lazy_mask(method):
    image = noisy(TRUTH, (30, 45, 90), (220, 150, 110), noise=20)
    mask = np.ones(TRUTH.shape, bool)
    mask[:130, :150] = mask[200:203] = False
    model = fit(image, method, TRUTH, mask=mask)
    lazy = in_tiles(
        da.from_array(image, (37, 90, 1)),
        model,
        (83, 101),
        mask=da.from_array(mask, 64),
        **guides(model, TRUTH),
    )
    assert_same(lazy, segment(image, model, TRUTH, mask=mask))


def test_frames_after_channels_with_missing_values(method):
    frames = [noisy(TRUTH[:128, :192], (30, 45), (220, 150), 15, seed) for seed in range(3)]
    image = np.transpose(frames, (3, 1, 0, 2)).astype(np.float32)
    image[0, 60:70, 1, 90:99] = np.nan
    facts = {"channel_axis": 0, "frame_axis": 2, "mask": discs((128, 192), radius=70)}
    facts |= {
        name: np.stack([each] * 3, 1) for name, each in guides(method, TRUTH[:128, :192]).items()
    }
    model = fs.fit(image, method, **facts)
    lazy = in_tiles(da.from_array(image, (1, 50, 2, 50)), model, (64, 95), **facts)
    assert_same(lazy, fs.segment(image, model, **facts))


def test_an_anisotropic_volume_in_zarr(method):
    centres = [(16, 20, 20), (30, 30, 36), (22, 50, 52), (44, 14, 56)]
    truth = discs((28, 64, 72), centres, 11, (2, 1, 1))
    image = noisy(truth, noise=15)
    model = fit(image, method, truth, spacing=(2, 1, 1))
    lazy = in_tiles(
        zarr.array(image, chunks=(5, 20, 20)),
        model,
        (14, 32, 37),
        spacing=(2, 1, 1),
        **guides(model, truth),
    )
    assert_same(lazy, segment(image, model, truth, spacing=(2, 1, 1)))


@pytest.mark.parametrize("wrap", [np.asarray, lambda array: da.from_array(array, 45), zarr.array])
def test_scribbles_and_min_size_in_tiles_smaller_than_the_halo(wrap):
    image = noisy(TRUTH[:100, :130], noise=50)
    scribbles = np.zeros(image.shape, np.uint16)
    scribbles[13:20, 15:22], scribbles[32, 5:60], scribbles[60, 40] = 300, 7, 300
    model = fs.fit(image, fs.FCM(min_size=12), scribbles=scribbles)
    lazy = in_tiles(da.from_array(image, 9), model, (20, 27), scribbles=wrap(scribbles))
    assert_same(lazy, fs.segment(image, model, scribbles=scribbles))


def test_irregular_and_empty_chunks_of_a_masked_array():
    image = np.ma.masked_array(grey(), mask=discs(radius=4))
    lazy = da.from_array(image, ((1, 0, 40, 23), (90, 6)), asarray=False)
    assert_same(fs.segment(lazy, TWO), fs.segment(image, TWO))


def test_each_chunk_is_read_and_labelled_once(method, monkeypatch):
    image = noisy(TRUTH)
    lazy, reads = counting(image, 100)
    model = fit(image, method, TRUTH)
    result = in_tiles(lazy, model, (160, 200), **guides(model, TRUTH))
    assert not reads
    origins, apply_model = [], piece.apply_model

    def noting(model, frame):
        origins.append(frame.origin)
        return apply_model(model, frame)

    monkeypatch.setattr(piece, "apply_model", noting)
    dask.compute(outputs(result))
    assert len(reads) == lazy.npartitions
    assert len(origins) == result.labels.npartitions


def test_a_corner_of_a_huge_image_costs_one_chunk():
    huge = da.broadcast_to(da.from_array(grey()[16, :1]), (100_000, 100_000), chunks=2000)
    result = fs.segment(huge, fs.fit(grey(), TWO))
    assert result.memberships.shape == (2, 100_000, 100_000)
    assert (result.labels[-5:, -5:].compute() == 1).all()


@pytest.mark.parametrize(
    ("shape", "chunks", "narrowest", "expected"),
    [
        ((512, 512), (128, 128), None, (128, 128)),
        ((32768, 32768), (64, 64), None, (1024, 1024)),
        ((32768, 32768), (32768, 32768), None, (2048, 2048)),
        ((500, 2048, 2048), (1, 2048, 2048), (0, 0, 0), (1, 2048, 2048)),
        ((500, 2048, 2048), (1, 2048, 2048), (4, 4, 4), (8, 512, 1024)),
    ],
)
def test_tiles_follow_the_chunks_within_limits(shape, chunks, narrowest, expected):
    assert Tiles.of(Image.of(da.zeros(shape, chunks=chunks)), narrowest).shape == expected


class Unchunkable(fs.FCM):
    needs_whole_frame = "Its basins have no bound."


def test_a_method_that_needs_whole_frames_goes_frame_by_frame_or_says_why_not():
    series, method = np.stack([grey(0), grey(1)]), Unchunkable(n_classes=2)
    result = fs.segment(da.from_array(series, 20), method, frame_axis=0)
    assert result.labels.chunksize == (1, 64, 96)
    assert_same(result, fs.segment(series, method, frame_axis=0))
    with pytest.raises(fs.InputError, match=r"cannot work chunk by chunk.*no bound"):
        fs.segment(da.zeros((10**6, 10**6), chunks=10**4), method)


def test_bad_input_is_refused_before_computing():
    with pytest.raises(fs.InputError, match="fitted on 3 channel"):
        fs.segment(da.from_array(grey()), fs.fit(colour(), TWO))
    with pytest.raises(fs.InputError, match="brackets"):
        fs.segment(da.from_array(grey()), fs.FCM)
    model = fs.fit(grey(), TWO.replace(min_size=10**5))
    with pytest.raises(fs.InputError, match="margin does not fit"):
        fs.segment(da.zeros((400_000, 400_000), chunks=10**4), model)
    with pytest.raises(fs.InputError, match="segment it in parts"):
        fs.segment(da.zeros((10**7, 10**7), chunks=10**6), TWO)


def test_notes_of_the_fit_become_warnings():
    with pytest.warns(fs.SegmentationWarning, match="constant"):
        fs.segment(da.zeros((40, 40), chunks=20), TWO)


def test_with_little_memory_tiles_are_narrower_and_take_turns(monkeypatch):
    model = fs.fit(grey(), fs.Otsu(min_size=600))
    huge = da.zeros((20_000, 20_000), dtype=np.uint8, chunks=200)
    roomy = fs.segment(huge, model).labels.chunksize
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=60e6))
    labels = fs.segment(huge, model).labels
    assert labels.chunksize < roomy

    def locked(model, frame):
        return fs.Result(model, np.full(frame.shape, piece._one_at_a_time.locked(), np.uint8))

    monkeypatch.setattr(piece, "apply_model", locked)
    assert labels[0, 0].compute() == 1
