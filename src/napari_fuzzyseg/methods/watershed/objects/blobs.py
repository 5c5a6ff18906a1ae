"""Likely objects of every size and both polarities, from the component trees of a pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.kernels import component_tree as trees
from napari_fuzzyseg.kernels.filters import squared_gradient
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.noise import Noise
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.populations import weighted_median
from napari_fuzzyseg.methods.watershed.objects.pyramid import SMOOTHING, Tile, sample_tiles
from napari_fuzzyseg.methods.watershed.objects.shape import concavity, half_width, length_in_balls

# Lengths, in a level's pixels.
_SURROUND = 2.5  # the sigma of what is taken from a level to leave a band of sizes
_THICKNESSES = (1.2, 9.0)  # of the blobs that a level is asked for
_EDGE_WIDTH = 4.0  # a step's height over its slope in the band
_LEAST_PIXELS = 4
_ROUNDING = 1e-6  # of the image's range

_MOST_CUT = 0.3  # of an outline, by the border; a slope that meets it leaves a blob there
_STRONG = 3.0  # mean slopes, beyond which a vote grows only by the logarithm
_USUAL = 0.97  # the quantile at which the mean clips slopes, so that a scale bar has no say
_LONGEST = 5.0  # the volume over that of the largest ball inside, beyond which a blob is a line
_FINEST_SAY = 0.35  # in that mean, which at a coarse level is mostly the objects' own

# How far blobs must stand out, in slopes of the lower quartile. Those of noise have about 2.5.
_ALONE = 10.0
_TOGETHER = 6.0
_ABOVE_NOISE = 1.6  # of the least contrast, for a blob alone
_LOPSIDED = 3.5  # how many times the votes of the other polarity a sheet of cells has
_MANY = 12  # blobs
_NOISE_KURTOSIS = 3.0
_TWO_LEVELS = 7.0  # how far that of packed objects falls short, times the root of their number
_PLENTY = 200  # blobs, beyond which that margin narrows no more
_GRAIN = 2  # pixels: the coarsest level at which noise is taken to grow stronger
_DECAY = 0.75  # by which it weakens at least, from level to level beyond that

BLOB = np.dtype(
    [
        *((name, float) for name in ("radius", "contrast", "concavity", "vote", "clutter")),
        ("ground", float),
        ("certain", bool),
        ("dark", bool),
        ("source", np.intp),
        ("centre", float, 3),
    ]
)
"""`clutter` is the contrast that is common at the blob's level, and `ground` the height that it
rises from. One that is not `certain` stands out only from the finest levels, as a patch of light
does, or one of a pile of large objects."""


@dataclass(frozen=True, eq=False)
class _Survey:
    tree: trees.ComponentTree
    quartile: float
    mean: float
    kurtosis: float


@dataclass(frozen=True)
class _Slopes:
    """What is usual at a level: the lower quartile, that of noise, a mean, and the least blob's."""

    quartile: float
    clutter: float
    mean: float
    least: float
    kurtosis: float


def find_blobs(pictures: Sequence[Picture], noise: Noise, ease: float) -> Array:
    """Return the best blobs that do not overlap within a level, less those that may be noise.

    `ease` divides how far they must stand out from it.
    """
    tiles = sample_tiles(pictures)
    surveys = parallel_map(_survey, tiles)
    levels: list[_Slopes] = []
    found = []
    for scale in sorted({tile.scale for tile in tiles}):
        own = [index for index, tile in enumerate(tiles) if tile.scale == scale]
        usual = [(surveys[i].quartile, surveys[i].mean, surveys[i].kurtosis) for i in own]
        quartile, mean, kurtosis = np.average(usual, 0, [tiles[index].weight for index in own])
        # One object may fill a small level, whose usual slopes are then its own.
        is_small = max(pictures[0].shape) / scale < 3 * _THICKNESSES[1]
        is_past_grain = scale > (1 if is_small else _GRAIN)
        slopes = _Slopes(
            quartile,
            min(quartile, _DECAY * levels[-1].clutter) if is_past_grain else quartile,
            mean * (levels[0].mean / mean) ** _FINEST_SAY if levels else mean,
            noise.least_contrast(pictures[0], SMOOTHING * scale) / _EDGE_WIDTH,
            kurtosis,
        )
        levels.append(slopes)
        forest = [surveys[index].tree for index in own]
        found.append(
            _best_blobs([tiles[index] for index in own], forest, slopes, ease, pictures[0])
        )
    return np.concatenate(found)


def _survey(tile: Tile) -> _Survey:
    """Build the trees of a difference of Gaussians, with the logarithm of its slope as the edge."""
    picture = tile.picture
    if tile.scale == 1:
        picture = picture.showing(picture.blurred(SMOOTHING))
    band = picture.grey - picture.blurred(_SURROUND * tile.scale)
    band[np.abs(band) < _ROUNDING] = 0
    counted = band if picture.valid is None else np.where(picture.valid, band, np.nan)
    slope = np.sqrt(squared_gradient(counted, picture.spacing))
    slope *= tile.scale / min(picture.spacing)
    slopes = slope.reshape(-1) if picture.valid is None else np.append(slope[picture.valid], 0)
    slopes = np.sort(slopes[:: len(slopes) // 4000 * 2 + 1])
    mean = float(slopes.clip(max=slopes[int(_USUAL * len(slopes))]).mean()) + _ROUNDING
    tree = trees.component_tree(band, np.log(slope + mean / 100), picture.valid, _LEAST_PIXELS)
    # In Gaussian noise the two are equal. Blocks of equal pixels lower the first.
    quartile = float(max(slopes[len(slopes) // 4], 0.6 * slopes[len(slopes) // 2]))
    values = band.reshape(-1) if picture.valid is None else band[picture.valid]
    return _Survey(tree, quartile, mean, _kurtosis(values[:: len(values) // 4000 * 2 + 1]))


def _kurtosis(values: Array) -> float:
    """Return the kurtosis less the squared skewness: 1 for two levels, and 3 or more for noise."""
    if len(values) < 2 or (deviation := values.std(dtype=float)) < _ROUNDING:
        return _NOISE_KURTOSIS
    scores = (values - values.mean(dtype=float)) / deviation
    squares = scores * scores
    return float((squares * squares).mean() - (squares * scores).mean() ** 2)


def _best_blobs(
    tiles: Sequence[Tile],
    forest: Sequence[trees.ComponentTree],
    usual: _Slopes,
    ease: float,
    whole: Picture,
) -> Array:
    """Give each node of a level a vote, by its size, shape and edge, and keep the best."""
    nodes, scale = trees.ComponentTree.joined(forest), tiles[0].scale
    owners = np.repeat(np.arange(len(tiles)), [len(tree.parent) for tree in forest])
    n_dimensions = max(whole.n_dimensions, 1)
    faces = nodes.totals[:, trees.OUTLINE] + nodes.totals[:, trees.CUT]
    thickness = (2 * n_dimensions - 1.5) * nodes.totals[:, 0] / faces  # about a ball's radius
    suited = (thickness > _THICKNESSES[0]) & (thickness < _THICKNESSES[1])
    suited &= nodes.totals[:, trees.CUT] < _MOST_CUT * faces
    totals, dark, owners = nodes.totals[suited], nodes.level[suited] < 0, owners[suited]
    faces, thickness = faces[suited], thickness[suited]
    volume, (excess, outline, edge, cut) = totals[:, 0], totals.T[trees.EXCESS :]
    slope, concave = np.exp(edge / outline.clip(1)), concavity(totals, n_dimensions)
    quality = scipy.special.expit(
        -0.7 * np.log(concave + 0.1)
        + 0.85 * np.log(slope * thickness * volume / (excess + _ROUNDING)).clip(0, 4)
        + 1.1 * np.log(slope / (1.5 * usual.clutter + 0.1 * usual.mean)).clip(-2, 1.5)
        + 1.5 * np.log(thickness / 3).clip(-2, 0)
        - 3 * cut / faces
        - 5.7
    )
    size = (volume ** (1 / n_dimensions) * scale) ** 1.5
    vote = quality * size * np.log1p((slope / (_STRONG * usual.mean)) ** 2)
    vote *= np.array([tile.weight for tile in tiles])[owners]
    scores = np.zeros(len(suited))
    scores[suited] = vote
    best = np.flatnonzero(trees.best_nodes(nodes.parent, scores)[suited])

    measures = slope[best], vote[best], dark[best]
    is_tiny = scale == 1 and len(best) < _MANY
    is_packed = (_NOISE_KURTOSIS - usual.kurtosis) * min(len(best), _PLENTY) ** 0.5 > _TWO_LEVELS
    quartile = 0 if is_tiny or is_packed else usual.quartile  # there it is that of the objects
    certain = _stand_out(*measures, quartile / ease, usual.least / ease)
    possible = certain | _stand_out(*measures, usual.clutter / ease, usual.least / ease)
    kept = best[possible]
    blobs = np.zeros(len(kept), BLOB)
    blobs["contrast"], blobs["clutter"] = _EDGE_WIDTH * slope[kept], _EDGE_WIDTH * usual.clutter
    blobs["concavity"], blobs["vote"] = concave[kept], vote[kept]
    blobs["dark"], blobs["certain"] = dark[kept], certain[possible]
    for index, tile in enumerate(tiles):
        own = owners[kept] == index
        blobs[own] = _placed(blobs[own], totals[kept[own]], tile, n_dimensions)
    return blobs


def _stand_out(slope: Array, vote: Array, dark: Mask, quartile: float, least: float) -> Mask:
    """Tell which blobs of a level are no noise.

    One may stand far out alone. Those of a polarity may do so together, which vouches for the
    whole level, or outvote the other polarity: noise is as often dark as bright, and a sheet of
    cells is not.
    """
    real = slope > max(_ALONE * quartile, _ABOVE_NOISE * least)
    for own in (dark, ~dark):
        if np.count_nonzero(own) < _MANY:
            continue
        typical = weighted_median(slope[own], vote[own])
        if typical > max(_TOGETHER * quartile, least):
            real |= slope > least
        elif typical > least and vote[own].sum() > _LOPSIDED * vote[~own].sum():
            real |= own
    return real


def _placed(blobs: Array, totals: Array, tile: Tile, n_dimensions: int) -> Array:
    """Complete the blobs of one tile with their size, their place and the ground there."""
    picture = tile.picture
    spacing, pixels = np.array((0, *picture.spacing)[-3:]), totals[:, 1:4] / totals[:, :1] - 1
    top = picture.grey[tuple(pixels.round().astype(int).T[-len(picture.shape) :])]
    blobs["radius"] = half_width(totals, spacing, n_dimensions)
    length = length_in_balls(totals[:, 0], blobs["radius"], picture.spacing, n_dimensions)
    blobs["vote"] /= (length / _LONGEST).clip(1) ** 2
    blobs["centre"], blobs["source"] = (0, *tile.corner)[-3:] + pixels * spacing, tile.source
    blobs["ground"] = np.where(blobs["dark"], -top, top) - blobs["contrast"]
    return blobs
