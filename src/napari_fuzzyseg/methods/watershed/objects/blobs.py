"""Likely objects of every size and both polarities, from the component trees of a pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.kernels import component_tree as trees
from napari_fuzzyseg.kernels.filters import squared_gradient
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.noise import Noise
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.populations import weighted_median
from napari_fuzzyseg.methods.watershed.objects.pyramid import SMOOTHING, Tile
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


@dataclass(frozen=True, eq=False)
class _Nodes:
    """Nodes of all the trees, each with its tile and its level."""

    totals: Array
    tile: Array
    level: Array
    dark: Mask
    slope: Array
    concavity: Array
    vote: Array

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


def find_blobs(tiles: Sequence[Tile], whole: Picture, noise: Noise, ease: float) -> Array:
    """Return the best blobs that do not overlap within a level, less those that may be noise.

    `whole` is a picture that the tiles are from. `ease` divides how far blobs must stand out.
    """
    n_dimensions = max(whole.n_dimensions, 1)
    surveys = parallel_map(_survey, tiles[::-1])[::-1]  # a whole level must not be the last job
    levels = _usual_slopes(tiles, surveys, noise, whole)
    nodes = _best_nodes(tiles, [survey.tree for survey in surveys], levels, n_dimensions)
    certain, possible = np.zeros((2, len(nodes.vote)), bool)
    for level, usual in enumerate(levels):
        own = np.flatnonzero(nodes.level == level)
        measures = nodes.slope[own], nodes.vote[own], nodes.dark[own]
        is_tiny = level == 0 and len(own) < _MANY
        is_packed = (_NOISE_KURTOSIS - usual.kurtosis) * min(len(own), _PLENTY) ** 0.5 > _TWO_LEVELS
        quartile = 0 if is_tiny or is_packed else usual.quartile  # there it is that of the objects
        certain[own], possible[own] = _stand_out(
            *measures, np.array([quartile, usual.clutter]) / ease, usual.least / ease
        )
    kept = np.flatnonzero(certain | possible)
    blobs = _as_blobs(nodes[kept], tiles, n_dimensions)
    blobs["clutter"] = (
        _EDGE_WIDTH * np.array([usual.clutter for usual in levels])[nodes.level[kept]]
    )
    blobs["certain"] = certain[kept]
    return blobs


def _usual_slopes(
    tiles: Sequence[Tile], surveys: Sequence[_Survey], noise: Noise, whole: Picture
) -> list[_Slopes]:
    """Return them for each level, the finest first."""
    levels: list[_Slopes] = []
    for scale in sorted({tile.scale for tile in tiles}):
        own = [index for index, tile in enumerate(tiles) if tile.scale == scale]
        usual = [(surveys[i].quartile, surveys[i].mean, surveys[i].kurtosis) for i in own]
        quartile, mean, kurtosis = np.average(usual, 0, [tiles[index].weight for index in own])
        # One object may fill a small level, whose usual slopes are then its own.
        is_small = max(whole.shape) / scale < 3 * _THICKNESSES[1]
        is_past_grain = scale > (1 if is_small else _GRAIN)
        slopes = _Slopes(
            quartile,
            min(quartile, _DECAY * levels[-1].clutter) if is_past_grain else quartile,
            mean * (levels[0].mean / mean) ** _FINEST_SAY if levels else mean,
            noise.least_contrast(whole, SMOOTHING * scale) / _EDGE_WIDTH,
            kurtosis,
        )
        levels.append(slopes)
    return levels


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
    count = max(len(values), 1)
    offsets = values - values.sum(dtype=float) / count
    squares = offsets * offsets
    if (variance := squares.sum() / count) < _ROUNDING**2:
        return _NOISE_KURTOSIS
    third, fourth = (squares * offsets).sum() / count, (squares * squares).sum() / count
    return float(fourth / variance**2 - third**2 / variance**3)


def _best_nodes(
    tiles: Sequence[Tile],
    forest: Sequence[trees.ComponentTree],
    levels: Sequence[_Slopes],
    n_dimensions: int,
) -> _Nodes:
    """Give each node a vote, by its size, shape and edge, and keep the best of each tree."""
    nodes = trees.ComponentTree.joined(forest)
    faces = nodes.totals[:, trees.OUTLINE] + nodes.totals[:, trees.CUT]
    thickness = (2 * n_dimensions - 1.5) * nodes.totals[:, 0] / faces  # about a ball's radius
    is_suited = (thickness > _THICKNESSES[0]) & (thickness < _THICKNESSES[1])
    suited = np.flatnonzero(is_suited & (nodes.totals[:, trees.CUT] < _MOST_CUT * faces))
    totals, faces, thickness = nodes.totals.take(suited, 0), faces[suited], thickness[suited]
    tile = np.repeat(np.arange(len(tiles)), [len(tree.parent) for tree in forest])[suited]
    level = np.array([each.level for each in tiles])[tile]
    clutter, mean = np.array([(usual.clutter, usual.mean) for usual in levels]).T.take(level, 1)
    scale, weight = np.array([(each.scale, each.weight) for each in tiles], float).T.take(tile, 1)
    volume, (excess, outline, edge, cut) = totals[:, 0], totals.T[trees.EXCESS :]
    slope, concave = np.exp(edge / outline.clip(1)), concavity(totals, n_dimensions)
    quality = scipy.special.expit(
        -0.7 * np.log(concave + 0.1)
        + 0.85 * np.log(slope * thickness * volume / (excess + _ROUNDING)).clip(0, 4)
        + 1.1 * np.log(slope / (1.5 * clutter + 0.1 * mean)).clip(-2, 1.5)
        + 1.5 * np.log(thickness / 3).clip(-2, 0)
        - 3 * cut / faces
        - 5.7
    )
    size = (volume ** (1 / n_dimensions) * scale) ** 1.5
    vote = quality * size * np.log1p((slope / (_STRONG * mean)) ** 2) * weight
    scores = np.zeros(len(nodes.parent))
    scores[suited] = vote
    best = np.flatnonzero(trees.best_nodes(nodes.parent, scores)[suited])
    return _Nodes(totals, tile, level, nodes.level[suited] < 0, slope, concave, vote)[best]


def _stand_out(slope: Array, vote: Array, dark: Mask, quartiles: Array, least: float) -> Mask:
    """Tell which blobs of a level are no noise, in a row for each of the quartiles.

    One may stand far out alone. Those of a polarity may do so together, which vouches for the
    whole level, or outvote the other polarity: noise is as often dark as bright, and a sheet of
    cells is not.
    """
    real = slope > np.maximum(_ALONE * quartiles[:, None], _ABOVE_NOISE * least)
    for own in (dark, ~dark):
        if np.count_nonzero(own) < _MANY:
            continue
        typical = weighted_median(slope[own], vote[own])
        if typical <= least:
            continue
        together = typical > _TOGETHER * quartiles
        real[together] |= slope > least
        if vote[own].sum() > _LOPSIDED * vote[~own].sum():
            real[~together] |= own
    return real


def _as_blobs(nodes: _Nodes, tiles: Sequence[Tile], n_dimensions: int) -> Array:
    """Describe nodes with their size, their place and the ground there."""
    totals, blobs = nodes.totals, np.zeros(len(nodes.vote), BLOB)
    spacing = np.array([(0, *tile.picture.spacing)[-3:] for tile in tiles])[nodes.tile]
    corner = np.array([(0, *tile.corner)[-3:] for tile in tiles])[nodes.tile]
    pixels = totals[:, 1:4] / totals[:, :1] - 1
    nearest, top = pixels.round().astype(int).T, np.empty(len(blobs))
    for index, tile in enumerate(tiles):
        own, grey = slice(*nodes.tile.searchsorted((index, index + 1))), tile.picture.grey
        top[own] = grey[tuple(nearest[-grey.ndim :, own])]
    blobs["radius"] = half_width(totals, spacing, n_dimensions)
    volume = totals[:, 0] * spacing.prod(axis=1, where=spacing > 0)
    length = length_in_balls(volume, blobs["radius"], n_dimensions)
    blobs["vote"] = nodes.vote / (length / _LONGEST).clip(1) ** 2
    blobs["contrast"], blobs["concavity"] = _EDGE_WIDTH * nodes.slope, nodes.concavity
    blobs["dark"], blobs["centre"] = nodes.dark, corner + pixels * spacing
    blobs["source"] = np.array([tile.source for tile in tiles])[nodes.tile]
    blobs["ground"] = np.where(nodes.dark, -top, top) - blobs["contrast"]
    return blobs
