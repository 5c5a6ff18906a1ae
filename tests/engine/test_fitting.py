import tracemalloc
from collections.abc import Sequence

import dask.array as da
import numpy as np
import pytest
import zarr

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.tiles import fitting, survey
from napari_fuzzyseg.engine.tiles.fitting import frames_to_fit
from napari_fuzzyseg.image.image import Image
from tests.pictures import colour, discs, grey, noisy

TWO = fs.FCM(n_classes=2)
BUDGET = 1 << 15


@pytest.fixture
def small_budgets(monkeypatch):
    """Scale everything down, so that a megapixel counts as huge."""
    for name in ("_READ_WHOLE", "_SAMPLED", "_MOST_PAINTED"):
        monkeypatch.setattr(fitting, name, BUDGET)
    monkeypatch.setattr(fitting, "_CLASS_WINDOW", 1 << 10)
    monkeypatch.setattr(survey, "WORTH_A_TASK", 1 << 14)
    monkeypatch.setattr(survey, "_FIRST_PASS", 1 << 17)


def centres(model):
    return np.ravel(model.centres) * model.encoder.span + model.encoder.low


def counting(array, chunks):
    """A dask array, and the list of the chunks that have been read from it."""
    reads = []

    def read(block, block_id=None):
        reads.append(block_id)
        return block

    return da.from_array(array, chunks).map_blocks(read, meta=array[:0, :0]), reads


class Files(Sequence):
    def __init__(self, length, make):
        self.length, self.make = length, make

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(range(self.length)[index])


def test_small_inputs_fit_exactly_as_in_memory():
    images, mask = [colour(0), colour(1)], discs(radius=14)
    lazy = [da.from_array(images[0], (20, 30, 1)), zarr.array(images[1], chunks=(16, 16, 3))]
    assert fs.fit(lazy, TWO, mask=mask) == fs.fit(images, TWO, mask=mask)


@pytest.mark.usefixtures("small_budgets")
class TestPastTheBudget:
    def test_a_bounded_seeded_part_gives_the_same_classes(self):
        image = noisy(np.tile(discs(), (16, 11)), noise=15)
        lazy, reads = counting(image, 128)
        frames = frames_to_fit([Image.of(lazy)], TWO)
        assert len(set(reads)) <= lazy.npartitions / 4
        assert sum(frame.size for frame in frames) < 1.6 * BUDGET
        assert centres(fs.fit(lazy, TWO)) == pytest.approx(centres(fs.fit(image, TWO)), abs=1.5)
        assert fs.fit(lazy, TWO) == fs.fit(lazy, TWO)
        assert fs.fit(lazy, TWO).centres != fs.fit(lazy, TWO.replace(seed=1)).centres

    @pytest.mark.parametrize("seed", range(4))
    def test_a_speck_of_tissue_is_found(self, seed):
        truth = np.zeros((1024, 1024), bool)
        truth[700:724, 300:324] = True
        lazy = da.from_array(noisy(truth, 220, 90, noise=3), 128)
        model = fs.fit(lazy, TWO.replace(seed=seed))
        assert centres(model) == pytest.approx([90, 220], abs=2)

    @pytest.mark.parametrize("wrap", [np.asarray, lambda mask: da.from_array(mask, 300)])
    def test_only_chunks_under_a_sparse_mask_are_read(self, wrap):
        image = noisy(np.tile(discs(), (16, 11)))
        mask = np.zeros(image.shape, bool)
        mask[900:960, 780:860] = True
        lazy, reads = counting(image, 128)
        model = fs.fit(lazy, TWO, mask=wrap(mask))
        assert set(reads) == {(7, 6)}
        assert centres(model) == pytest.approx(centres(fs.fit(image, TWO, mask=mask)), abs=1e-3)

    def test_the_search_goes_on_past_missing_values(self):
        image = np.full((1024, 1024), np.nan, np.float32)
        image[500:564, 20:116] = grey()
        assert centres(fs.fit(da.from_array(image, 128), TWO)) == pytest.approx([50, 180], abs=1)

    def test_every_scribbled_pixel_counts_once(self):
        image = noisy(np.tile(discs(), (2, 8, 8)))
        scribbles = np.zeros(image.shape, np.uint8)
        scribbles[0, 3, 10:700], scribbles[1, 464, 690] = 4, 9
        lazy = Image.of(da.from_array(image, (1, 128, 128)), frame_axis=0, scribbles=scribbles)
        painted = [f for f in frames_to_fit([lazy], TWO) if f.scribbles is not None]
        values = np.concatenate([f.pixels[f.scribbles > 0, 0] for f in painted])
        assert sorted(values) == sorted(image[scribbles > 0])
        assert run.fit([lazy], TWO, bounded=True).classes == (4, 9)

    def test_dense_scribbles_are_thinned_without_losing_a_class(self):
        truth = np.tile(discs(), (8, 8))
        scribbles = truth.astype(np.uint8) + 1
        scribbles[300, 300] = 5
        image = Image.of(da.from_array(noisy(truth), 128), scribbles=scribbles)
        frames = frames_to_fit([image], TWO)
        assert sum(frame.size for frame in frames) < 2.6 * BUDGET
        assert run.fit([image], fs.FCM(), bounded=True).classes == (1, 2, 5)

    def test_many_images_are_held_one_at_a_time(self):
        blank = np.zeros((256, 256), bool)

        def read(index):
            truth = discs(blank.shape) if index == 77 else blank
            return None if index % 50 == 0 else Image.of(noisy(truth).astype(float))

        run.fit(Files(2, read), TWO, bounded=True)  # compiles
        tracemalloc.start()
        model = run.fit(Files(100, read), TWO, bounded=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert centres(model) == pytest.approx([50, 180], abs=1)
        assert peak < 100 * blank.size * 8 / 4

    def test_bad_input_is_named(self):
        lazy = da.from_array(np.tile(grey(), (4, 4)), 128)
        with pytest.raises(fs.InputError, match="mask is empty"):
            fs.fit(lazy, TWO, mask=da.zeros(lazy.shape, dtype=bool))
        with pytest.raises(fs.InputError, match="number of channels"):
            fs.fit([lazy, colour()], TWO)
        with pytest.raises(fs.InputError, match="no image"):
            run.fit([None], TWO, bounded=True)
        with pytest.raises(fs.InputError, match="compute_chunk_sizes"):
            fs.fit(lazy[lazy[:, 0] > 0], TWO)

    def test_progress_rises_and_cancels(self):
        lazy, reads = counting(noisy(np.tile(discs(), (16, 11))), 128)
        fractions = []
        fs.fit(lazy, TWO, progress=fractions.append)
        assert fractions == sorted(fractions)
        assert fractions[-1] == pytest.approx(1)
        n_reads = len(reads)

        def cancel(fraction):
            if len(reads) > n_reads:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            fs.fit(lazy, TWO, progress=cancel)
        assert len(reads) < 2 * n_reads
