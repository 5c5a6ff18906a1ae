"""A first guess at the objects: the blobs that stand out at each scale."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask, Window
from napari_fuzzyseg.kernels.filters import dilate, erode
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.pyramid import Pyramid, blur_of, sample_tiles

_RESPONSE = 0.22  # of a difference of Gaussians to a disc of contrast 1, at the disc's scale
_NOISE_MARGIN = 2.5  # about five standard deviations of a difference of Gaussians
_FAINTEST = 1e-3
_SPECK_RADIUS = 2.5  # pixels; blobs this small are often dirt, and have half a vote
_NEARLY = 0.9  # octaves differ a little, and a blob between two must not lose in both
_THIN = 4  # pixels; along an axis this short, a blob may lie on the border
_FLATTEST = 0.15  # the least curvature of a blob over its greatest
_VOTE_POWER = 3.5  # so that objects outvote both their texture and the clusters that they form

# One blob. `source` numbers its picture, `scale` is log₂ σ², and `place` is from 0 to 1 per axis.
BLOB = np.dtype(
    [
        ("source", int),
        ("dark", bool),
        ("scale", int),
        ("contrast", float),
        ("vote", float),
        ("place", float, 3),
    ]
)


def radius_at(scale: float, n_dimensions: int) -> float:
    """Return the radius of the ball to which a scale responds most."""
    return 2 ** (scale / 2 + 0.25) * math.sqrt(max(n_dimensions, 1))


def find_blobs(pyramids: Sequence[Pyramid], noise: float) -> Array:
    """Return the bright and dark blobs. Those of a large level's few tiles vote for all of it."""
    jobs = []
    for source, pyramid in enumerate(pyramids):
        for octave, level in enumerate(pyramid):
            jobs += [(source, octave, tile, weight) for tile, weight in sample_tiles(level)]

    def search(job: tuple[int, int, Window, float]) -> Array:
        source, octave, tile, weight = job
        levels = pyramids[source]
        blobs = _blobs_in(levels[octave].crop(tile), octave, noise, levels[0])
        blobs["source"] = source
        blobs["vote"] *= weight
        ndim = len(tile)
        blobs["place"][:, :ndim] += [part.start + 0.5 for part in tile]
        blobs["place"][:, :ndim] /= levels[octave].shape
        return blobs

    return np.concatenate(parallel_map(search, jobs))


def _blobs_in(tile: Picture, octave: int, noise: float, finest: Picture) -> Array:
    """Return the extremes in space and scale of an octave's two differences of Gaussians."""
    scales = range(2 * octave - 1, 2 * octave + 4)
    blurs = [tile.blurred(math.sqrt(2.0**scale - blur_of(octave) ** 2)) for scale in scales]
    bands = [finer - coarser for finer, coarser in pairwise(blurs)]
    if not octave:
        bands[0] = bands[1]  # anything finer counts as the finest scale
    found = []
    for index in (1, 2):
        scale, band = scales[index], bands[index]
        floor = max(_NOISE_MARGIN * noise * finest.noise_gain(2 ** (scale / 2)), _FAINTEST)
        pixels = _extremes(band, floor, tile)
        response = band.take(pixels).astype(float)
        rivals = np.sign(response) * [bands[index - 1].take(pixels), bands[index + 1].take(pixels)]
        best = np.abs(response) >= _NEARLY * rivals.max(axis=0)
        best[best] = _is_round(band, pixels[best], tile.spacing, 2 ** (scale / 2))
        pixels, response = pixels[best], response[best]
        blobs = np.zeros(len(pixels), BLOB)
        blobs["dark"], blobs["scale"] = response < 0, scale
        blobs["contrast"] = np.abs(response) / _RESPONSE
        radius = radius_at(scale, finest.n_dimensions)
        surface = radius ** (finest.n_dimensions - 1) / (1 + (_SPECK_RADIUS / radius) ** 3)
        blobs["vote"] = (np.abs(response) - floor / 2) ** _VOTE_POWER * surface
        blobs["place"][:, : band.ndim] = np.transpose(np.unravel_index(pixels, band.shape))
        found.append(blobs)
    return np.concatenate(found)


def _is_round(band: Floats, pixels: Array, spacing: Sequence[float], sigma: float) -> Mask:
    """Tell blobs from the ripples along an edge or a line, where the band curves one way only."""
    reaches = [
        round(sigma / step) if n > 2 else 0 for step, n in zip(spacing, band.shape, strict=True)
    ]
    moves = np.diag(reaches)[np.flatnonzero(reaches)]
    if len(moves) < 2:
        return np.ones(len(pixels), bool)
    centres = np.array(np.unravel_index(pixels, band.shape))

    def both_sides(move: Array) -> Array:
        ends = (tuple(centres + sign * move[:, None]) for sign in (1, -1))
        return np.add(*(band.take(np.ravel_multi_index(end, band.shape, "clip")) for end in ends))

    hessian = np.zeros((len(pixels), len(moves), len(moves)))
    for i, a in enumerate(moves):  # only the lower triangle is read
        hessian[:, i, i] = both_sides(a) - 2 * band.take(pixels)
        for j, b in enumerate(moves[:i]):
            hessian[:, i, j] = (both_sides(a + b) - both_sides(a - b)) / 4
    curvatures = np.linalg.eigvalsh(-np.sign(band.take(pixels))[:, None, None] * hessian)
    return curvatures[:, 0] > _FLATTEST * curvatures[:, -1]


def _extremes(band: Floats, floor: float, tile: Picture) -> Array:
    if tile.valid is not None:
        band = band * tile.valid
    unit = (1,) * band.ndim
    peaks = (band > floor) & (band == dilate(band, unit))
    extremes = peaks | (band < -floor) & (band == erode(band, unit))
    for axis in np.flatnonzero(np.array(band.shape) > _THIN).tolist():
        np.moveaxis(extremes, axis, 0)[[0, -1]] = False  # where a blur leaves more of the noise
    return np.flatnonzero(extremes)
