"""Trains the classifier of zones on outlined cells, strokes and all the seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.examples import Example, split_examples
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.filters import distance_inside
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.perceptron import Batches, Perceptron
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.cells.taught import FAR, Taught, further_features, remoteness
from napari_fuzzyseg.methods.watershed.examples.appearance import Form, LearnedAppearance, Zone
from napari_fuzzyseg.methods.watershed.examples.batches import Pool, draw_pools
from napari_fuzzyseg.methods.watershed.examples.lessons import Lesson
from napari_fuzzyseg.methods.watershed.examples.lighting import Lighting
from napari_fuzzyseg.methods.watershed.examples.training import contrast_of, texture_for
from napari_fuzzyseg.methods.watershed.examples.windows import typical_form, windows_to_learn_on
from napari_fuzzyseg.methods.watershed.examples.zones import Kind, Pixels, Source, painted_pixels
from napari_fuzzyseg.methods.watershed.objects.appearance import MAX_RADIUS

_HIDDEN_UNITS = 32
_STEPS = 120
_BATCH = 256
_SWAPPED = 0.1  # of the features, for another pixel's of the same kind
_SIZES = 0.3  # the deviation of the logarithm of the cells' sizes, which training imitates
_LEAST_SPREAD = 1e-5
_USUAL = 0.75  # the quantile of the examples' distances from their seeds
_CLAIM = 1.5  # times that distance, within which a pixel may be a neighbour's
_LEAST_CLAIM = 2.0  # radii

_NEARBY: Kind = (Source.NEARBY, Zone.BACKGROUND)
_RIM: Kind = (Source.OUTLINED, Zone.OUTER_RIM)
_SEEDS: Kind = (Source.FOUND, Zone.INTERIOR)
_CONTACTS: Kind = (Source.FOUND, Zone.INNER_RIM)
_WEIGHTS: dict[Kind, float] = {
    (Source.STROKE, Zone.BACKGROUND): 1,
    _NEARBY: 0.4,
    (Source.ANYWHERE, Zone.BACKGROUND): 0.05,
    _RIM: 0.5,
    (Source.OUTLINED, Zone.INNER_RIM): 0.35,
    _CONTACTS: 0.15,
    (Source.OUTLINED, Zone.INTERIOR): 1,
    _SEEDS: 0.5,
}


def learn_cells(frames: Sequence[Frame], encoder: Encoder, radius: float) -> tuple[Taught, float]:
    """Return what the examples teach, and the length of the longest."""
    outlined = [split_examples(frame.examples, frame.spacing) for frame in frames]
    cell = typical_form(frames, outlined)
    form = cell.replace(radius=min(radius, MAX_RADIUS))
    windows, texture = windows_to_learn_on(frames, outlined, form), texture_for(form, encoder)

    def prepare(window: tuple[Frame, list[Example]]) -> tuple[Lesson, Pixels]:
        return _with_seeds(Lesson.of(*window, encoder, form, texture), window[0], form)

    lessons, pixels = zip(*parallel_map(prepare, windows), strict=True)
    rng = np.random.default_rng(0)
    pools = draw_pools(lessons, pixels, rng)
    contrast = contrast_of(pools)
    start = _untrained(pools, texture.feature_counts(encoder.n_features), rng)
    look = LearnedAppearance(
        form=form,
        texture=texture,
        classifier=start.trained(_batches(pools, rng), _STEPS, rng),
        lighting=Lighting.fit([part for part, _ in windows], radius, abs(contrast) * encoder.span),
        dark=contrast < 0,
    )
    lengths = [
        np.multiply(example.inside.shape, frame.spacing).max() / min(frame.spacing)
        for frame, own in zip(frames, outlined, strict=True)
        for example in own
    ]
    return Taught(appearance=look), float(max(lengths))


def _with_seeds(lesson: Lesson, window: Frame, form: Form) -> tuple[Lesson, Pixels]:
    """Add the seeds to the features and to the interior. Near other seeds is no background."""
    sampled, radius = lesson.sampled, form.radius
    labels, outlined = np.zeros((2, *sampled.picture.shape), np.int32)
    if window.seeds is not None:
        labels = Seeds.of(window).on_grid(sampled.grid).labels
    for example in lesson.examples:
        outlined[example.box] |= example.inside
    further = further_features(sampled, labels > 0, radius)
    own = np.expm1(further[-1][((outlined > 0) & (labels == 0)).ravel()])
    usual = np.quantile(own, _USUAL) if len(own) else 0
    claim = radius * min(max(_CLAIM * usual, _LEAST_CLAIM), FAR)
    others = (labels > 0) & ~np.isin(labels, labels[outlined > 0])
    is_claimed = distance_inside(~others, claim + 1, sampled.picture.spacing) <= claim
    pixels = painted_pixels(form, lesson)
    pixels[_NEARBY] = pixels[_NEARBY][~is_claimed.take(pixels[_NEARBY])]
    contacts = is_claimed.take(pixels[_RIM])
    if not contacts.all():
        pixels[_CONTACTS], pixels[_RIM] = pixels[_RIM][contacts], pixels[_RIM][~contacts]
    pixels[_SEEDS] = np.flatnonzero(labels)
    return replace(lesson, features=np.vstack([lesson.features, further])), pixels


def _untrained(
    pools: Mapping[Kind, Pool], counts: Sequence[int], rng: np.random.Generator
) -> Perceptron:
    """Centre the texture on a flat image, where the perceptron is most sensitive."""
    rows = np.vstack([pool.rows for pool in pools.values()])
    centres, levels = rows.mean(axis=0), np.cumsum(counts) - counts
    centres[np.delete(np.arange(sum(counts)), levels)] = 0
    gains = 1 / (np.sqrt(((rows - centres) ** 2).mean(axis=0)) + _LEAST_SPREAD)
    gains[levels] = 0  # they would teach the examples' own lighting
    return Perceptron.untrained(centres, gains, _HIDDEN_UNITS, len(Zone), rng)


def _batches(pools: Mapping[Kind, Pool], rng: np.random.Generator) -> Batches:
    rows = np.array([pool.rows for pool in pools.values()])
    zones, weights = np.array([zone for _, zone in pools]), dict(_WEIGHTS)
    if _CONTACTS in pools:  # what is left of the surroundings of crowded examples is doubtful
        free = pools[_RIM].population / (pools[_RIM].population + pools[_CONTACTS].population)
        weights |= {kind: free * weights[kind] for kind in (_RIM, _NEARBY)}
    shares = np.array([weights[kind] for kind in pools]) / sum(weights[kind] for kind in pools)

    def batch() -> tuple[Floats, Array]:
        kinds = rng.choice(len(rows), _BATCH, p=shares)
        own, other = rows[kinds, rng.integers(rows.shape[1], size=(2, _BATCH))].swapaxes(1, 2)
        features = np.where(rng.random(own.shape, np.float32) < _SWAPPED, other, own)
        features[-1] = remoteness(np.expm1(features[-1]) * rng.lognormal(0, _SIZES, _BATCH))
        return np.ascontiguousarray(features), zones[kinds]

    return batch
