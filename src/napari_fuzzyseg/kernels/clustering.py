"""The steps of c-means, fused over blocks of pixels that stay in the first-level cache.

Features are float32 of shape (feature, pixel), memberships (class, pixel). Every inner loop runs
along the pixels, which is what lets it use vector instructions.
"""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.elementary import ONE, ZERO, f32, log2, power
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

BLOCK = 512
LANES = 256
HARD = 1.0  # the fuzziness at which c-means is k-means


@kernel
def squared_distances(features: Floats, start: int, n: int, centres: Floats, out: Floats) -> None:
    """Write the squared distances from `n` pixels to each centre into the first columns of out."""
    for first in range(0, n, BLOCK):
        for k in range(len(centres)):
            distance = out[k, first : min(first + BLOCK, n)]
            distance.fill(ZERO)
            for f in range(len(features)):
                centre, feature = centres[k, f], features[f, start + first :]
                for i in range(len(distance)):
                    distance[i] += (feature[i] - centre) * (feature[i] - centre)


@kernel
def normalize(block: Floats, n: int, total: Floats) -> None:
    """Scale the first `n` columns to sum to 1. Columns of zeros stay so. `total` is scratch."""
    for i in range(n):
        total[i] = ZERO
    for k in range(len(block)):
        row = block[k]
        for i in range(n):
            total[i] += row[i]
    for i in range(n):
        total[i] = ONE / total[i] if total[i] > ZERO else ZERO
    for k in range(len(block)):
        row = block[k]
        for i in range(n):
            row[i] *= total[i]


@kernel
def raise_to(block: Floats, n: int, exponent: f32) -> None:
    """Raise the first `n` columns to a positive power."""
    for k in range(len(block)):
        row = block[k]
        if exponent == 2:
            for i in range(n):
                row[i] *= row[i]
        elif exponent != 1:
            for i in range(n):
                row[i] = power(row[i], exponent)


@kernel
def distances_to_memberships(block: Floats, n: int, fuzziness: f32, scratch: Floats) -> None:
    """Turn squared distances into memberships, u ∝ (d²)^(-1/(m-1)), in the first `n` columns.

    Dividing the nearest distance by each keeps every term within 0..1, so that a pixel on a
    centre or a fuzziness near 1 cannot overflow.
    """
    nearest = scratch
    for i in range(n):
        nearest[i] = block[0, i]
    for k in range(1, len(block)):
        row = block[k]
        for i in range(n):
            nearest[i] = row[i] if row[i] < nearest[i] else nearest[i]
    for k in range(len(block)):
        row = block[k]
        if fuzziness == HARD:
            for i in range(n):
                row[i] = ONE if row[i] == nearest[i] else ZERO
        else:
            for i in range(n):
                row[i] = ONE if row[i] == nearest[i] else nearest[i] / row[i]
    if fuzziness != HARD:
        raise_to(block, n, ONE / (fuzziness - ONE))
    normalize(block, n, scratch)


@kernel
def add_hesitation(block: Floats, n: int, alpha: f32) -> None:
    """Turn u into the intuitionistic u + π = 1 - (1 - u^α)^(1/α) in the first `n` columns."""
    for k in range(len(block)):
        row = block[k]
        for i in range(n):  # in two loops, as each is then short enough to use vector instructions
            row[i] = ONE - power(row[i], alpha)
        for i in range(n):
            row[i] = ONE - power(row[i], ONE / alpha)


@kernel
def accumulate(block: Floats, features: Floats, start: int, n: int, lanes: Floats) -> None:
    """Add b·x to each class's lanes for a feature, and b to its last lanes, for `n` pixels.

    Summing in lanes uses vector instructions in a fixed order. A sum that the compiler may
    reorder rounds differently when it is loaded from the cache than when it is first compiled.
    """
    for k in range(len(block)):
        for first in range(0, n, LANES):
            row, mass = block[k, first : min(first + LANES, n)], lanes[k, -1]
            for i in range(len(row)):
                mass[i] += row[i]
            for f in range(len(features)):
                feature, moment = features[f, start + first :], lanes[k, f]
                for i in range(len(row)):
                    moment[i] += row[i] * feature[i]


@kernel
def _centre_sums(
    features: Floats,
    weights: Floats,
    first: int,
    last: int,
    centres: Floats,
    fuzziness: f32,
    alpha: f32,
    block: Floats,
    scratch: Floats,
    lanes: Floats,
) -> None:
    for start in range(first, last, BLOCK):
        n = min(BLOCK, last - start)
        squared_distances(features, start, n, centres, block)
        distances_to_memberships(block, n, fuzziness, scratch)
        if alpha < 1:
            add_hesitation(block, n, alpha)
        raise_to(block, n, fuzziness)
        counts = weights[start : start + n]
        for k in range(len(block)):
            row = block[k]
            for i in range(n):
                row[i] *= counts[i]
        accumulate(block, features, start, n, lanes)


def centre_sums(
    features: Floats, weights: Floats, centres: Array, fuzziness: float, alpha: float = 1.0
) -> Array:
    """Return Σ w·uᵐ·x for each class, with Σ w·uᵐ as a last column: one iteration's pass."""
    single = np.array(centres, np.float32, order="C")

    def chunk_sums(first: int, last: int) -> Array:
        lanes = np.zeros((len(centres), len(features) + 1, LANES), np.float32)
        buffers = np.empty((len(centres), BLOCK), np.float32), np.empty(BLOCK, np.float32)
        options = f32(fuzziness), f32(alpha)
        _centre_sums(features, weights, first, last, single, *options, *buffers, lanes)
        return lanes.sum(axis=-1, dtype=float)

    return np.sum(map_chunks(chunk_sums, len(weights)), axis=0)


@kernel
def _lloyd(features: Floats, weights: Floats, centres: Array, max_iter: int, tol: float) -> None:
    block, scratch = np.empty((len(centres), BLOCK), f32), np.empty(BLOCK, f32)
    lanes, single = np.empty((len(centres), len(features) + 1, LANES), f32), centres.astype(f32)
    sums = np.empty(len(features) + 1)
    for _ in range(max_iter):
        lanes.fill(0)
        _centre_sums(features, weights, 0, len(weights), single, ONE, ONE, block, scratch, lanes)
        shift = 0.0
        for k in range(len(centres)):
            sums.fill(0)
            for lane in range(LANES):
                for f in range(len(sums)):
                    sums[f] += lanes[k, f, lane]
            for f in range(len(features) if sums[-1] > 0 else 0):
                shift = max(shift, abs(sums[f] / sums[-1] - centres[k, f]))
                single[k, f] = centres[k, f] = sums[f] / sums[-1]
        if shift < tol:
            return


def lloyd(features: Floats, weights: Floats, centres: Array, max_iter: int, tol: float) -> Array:
    """Run k-means on a few points, where a call for each step would cost more than the step."""
    moved = np.array(centres, float, order="C")
    _lloyd(features, weights, moved, max_iter, tol)
    return moved


def distances(features: Floats, centres: Array) -> Floats:
    """Return the squared distance of every pixel to every centre, as (class, pixel)."""
    out = np.empty((len(centres), features.shape[1]), np.float32)
    squared_distances(features, 0, out.shape[1], np.array(centres, np.float32, order="C"), out)
    return out


def to_memberships(squared: Floats, fuzziness: float) -> Floats:
    """Turn squared distances of shape (class, pixel) into memberships, in place."""
    n = squared.shape[1]
    distances_to_memberships(squared, n, f32(fuzziness), np.empty(n, np.float32))
    return squared


def powered(values: Floats, exponent: float) -> Floats:
    """Raise non-negative values of shape (class, pixel) to a positive power, in place."""
    raise_to(values, values.shape[1], f32(exponent))
    return values


def normalized(scores: Floats) -> Floats:
    """Scale each pixel's scores to sum to 1, in place."""
    normalize(scores, scores.shape[1], np.empty(scores.shape[1], np.float32))
    return scores


def hesitations(memberships: Floats, alpha: float) -> Floats:
    """Return the hesitation that goes with each membership of shape (class, pixel)."""
    raised = memberships.copy()
    add_hesitation(raised, raised.shape[1], f32(alpha))
    raised -= memberships
    return np.maximum(raised, 0, out=raised)  # rounding may leave it just below 0


def weighted_sums(class_weights: Floats, features: Floats) -> Array:
    """Return Σ w·x for each class's weights w, with Σ w as a last column."""
    lanes = np.zeros((len(class_weights), len(features) + 1, LANES), np.float32)
    accumulate(class_weights, features, 0, features.shape[1], lanes)
    return lanes.sum(axis=-1, dtype=float)


@kernel
def name_strongest(scores: Floats, numbers: Array, out: Array) -> None:
    """Write the number of each pixel's class with the highest score; the first of them in a tie."""
    best = np.empty(BLOCK, f32)
    for start in range(0, len(out), BLOCK):
        named, row = out[start : start + BLOCK], scores[0, start:]
        named.fill(numbers[0])
        for i in range(len(named)):
            best[i] = row[i]
        for k in range(1, len(scores)):
            row, number = scores[k, start:], numbers[k]
            for i in range(len(named)):
                named[i] = number if row[i] > best[i] else named[i]
                best[i] = row[i] if row[i] > best[i] else best[i]


def strongest(scores: Floats) -> Array:
    """Return each pixel's class index with the highest score."""
    indices = np.empty(scores.shape[1], np.intp)
    name_strongest(scores, np.arange(len(scores)), indices)
    return indices


def nearest_centres(features: Floats, centres: Array) -> tuple[Array, Floats]:
    """Return the index of each pixel's nearest centre, and the squared distance to it."""

    def chunk_nearest(start: int, stop: int) -> tuple[Array, Floats]:
        squared = distances(np.ascontiguousarray(features[:, start:stop]), centres)
        return strongest(-squared), squared.min(axis=0)

    indices, squared = zip(*map_chunks(chunk_nearest, features.shape[1]), strict=True)
    return np.concatenate(indices), np.concatenate(squared)


@kernel
def _entropy(memberships: Floats, scale: f32, out: Floats) -> None:
    out.fill(0)
    for k in range(len(memberships)):
        row = memberships[k]
        for i in range(len(row)):
            out[i] -= row[i] * log2(row[i])
    for i in range(len(out)):
        out[i] = min(max(out[i] * scale, ZERO), ONE)


def normalized_entropy(memberships: Floats, out: Floats | None = None) -> Floats:
    """Return each pixel's entropy, from 0 (one class for sure) to 1 (all equally likely)."""
    out = np.empty(memberships.shape[1], np.float32) if out is None else out
    _entropy(memberships, f32(1 / np.log2(max(len(memberships), 2))), out)
    return out
