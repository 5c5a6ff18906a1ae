"""Learns an appearance from examples, by self-training a classifier of zones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.examples import split_examples
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.texture import Texture
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.clustering.loop import Solution
from napari_fuzzyseg.methods.perceptron import Perceptron
from napari_fuzzyseg.methods.watershed.examples.appearance import Form, LearnedAppearance, Zone
from napari_fuzzyseg.methods.watershed.examples.batches import Augmentation, Pool, draw_pools
from napari_fuzzyseg.methods.watershed.examples.boundaries import (
    FIRMNESS,
    anchored_priors,
    known_boundaries,
)
from napari_fuzzyseg.methods.watershed.examples.complement import Complement
from napari_fuzzyseg.methods.watershed.examples.detection import flood
from napari_fuzzyseg.methods.watershed.examples.lessons import Lesson
from napari_fuzzyseg.methods.watershed.examples.lighting import Lighting
from napari_fuzzyseg.methods.watershed.examples.planes import MOST_TEXTURED, fit_planes
from napari_fuzzyseg.methods.watershed.examples.sections import deepened
from napari_fuzzyseg.methods.watershed.examples.windows import typical_form, windows_to_learn_on
from napari_fuzzyseg.methods.watershed.examples.zones import (
    Kind,
    Source,
    found_pixels,
    painted_pixels,
)
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from napari_fuzzyseg.methods.watershed.objects.detection import Detection

_SCALES = (0.08, 0.16, 0.35, 0.7)  # radii
_LEAST_SCALES = (0.6, 0.9, 1.35, 2.0)  # pixels
_HIDDEN_UNITS = 32
_STEPS = 120  # in each round
_SELF_TRAINING_ROUNDS = 2
_SWAPPED = 0.25  # of the features, while only the examples teach
_LEAST_SPREAD = 1e-5  # of the range; a feature that varies less holds only rounding errors
_EXAMPLE_ODDS = 1.5  # the least log odds of a typical example, as it is found again
_MOST_LENIENCY = 5.0

# The shares of the kinds of pixel in a batch.
_ZONE_WEIGHTS = {Zone.BACKGROUND: 1, Zone.OUTER_RIM: 0.5, Zone.INNER_RIM: 0.5, Zone.INTERIOR: 1}
_NEARBY = 0.2  # until there are pseudo-labels
_ANYWHERE, _ANYWHERE_WITHOUT_STROKES = 0.03, 0.12
_AMPLE_BACKGROUND = 0.2  # of the image; less may be only the objects that were missed


@dataclass(frozen=True, eq=False)
class Learned:
    """What a fit to examples gives, with the evidence of the boundaries that it clustered."""

    channel: int | str
    encoder: Encoder
    look: LearnedAppearance
    evidence: Array
    clustered: tuple[Clusters, Solution]
    complement: Complement | None


def learn(frames: Sequence[Frame], asked_channel: int | str) -> Learned:
    """Train on the outlines and strokes, and then also on the surest objects that this finds."""
    outlined = [
        [
            deepened(each, frame, asked_channel)
            for each in split_examples(frame.examples, frame.spacing)
        ]
        for frame in frames
    ]
    form = typical_form(frames, outlined)
    windows = windows_to_learn_on(frames, outlined, form)
    parts = [part for part, _ in windows]
    channel, encoder = fit_planes(parts, asked_channel)
    texture = texture_for(form, encoder)
    lessons = parallel_map(lambda window: Lesson.of(*window, encoder, form, texture), windows)
    rng = np.random.default_rng(0)
    painted = draw_pools(lessons, parallel_map(partial(painted_pixels, form), lessons), rng)
    contrast = contrast_of(painted)
    augmentation = Augmentation.of(_background(painted), list(painted.values()), encoder, texture)
    gains = 1 / (augmentation.spreads + _LEAST_SPREAD)

    def trained(start: Perceptron, pools: Mapping[Kind, Pool], swapped: float = 0) -> Perceptron:
        return start.trained(
            augmentation.batches(pools, _weights(pools), swapped, rng), _STEPS, rng
        )

    untrained = Perceptron.untrained(augmentation.centres, gains, _HIDDEN_UNITS, len(Zone), rng)
    look = LearnedAppearance(
        form=form,
        texture=texture,
        classifier=trained(untrained, painted, _SWAPPED),
        lighting=Lighting.fit(parts, form.radius, abs(contrast) * encoder.span),
        dark=contrast < 0,
    )
    lessons = [lesson for lesson in lessons if lesson.examples]
    for turn in range(1, _SELF_TRAINING_ROUNDS + 1):
        progress.report(turn / (_SELF_TRAINING_ROUNDS + 1))
        priors, detections, leniency = _detect_in(lessons, look)
        found = draw_pools(
            lessons, list(map(partial(found_pixels, form), lessons, detections)), rng
        )
        look = look.replace(classifier=trained(look.classifier, painted | found))
    evidence = np.concatenate([detection.evidence for detection in detections])
    return Learned(
        channel,
        encoder,
        look.replace(leniency=leniency),
        evidence,
        priors.fitted(evidence, FIRMNESS),
        Complement.fit(parts, asked_channel, form),
    )


def texture_for(form: Form, encoder: Encoder) -> Texture:
    """Return the features that suit objects of this size."""
    scales = np.maximum(np.multiply(_SCALES, form.radius), _LEAST_SCALES)
    return Texture(scales=tuple(scales.tolist()), n_textured=1 if encoder.rgb else MOST_TEXTURED)


def _background(painted: Mapping[Kind, Pool]) -> Pool:
    """Return the surest background."""
    return painted.get((Source.STROKE, Zone.BACKGROUND), painted[Source.OUTLINED, Zone.OUTER_RIM])


def contrast_of(painted: Mapping[Kind, Pool]) -> float:
    """Return how much brighter than the background the examples are, in the first plane."""
    if not {(Source.OUTLINED, Zone.INTERIOR), (Source.OUTLINED, Zone.OUTER_RIM)} <= set(painted):
        raise InputError(
            "The examples have no outline in the picture. Outline single objects, with 0 around "
            "them, and let a mask include their surroundings."
        )
    interior = painted[Source.OUTLINED, Zone.INTERIOR]
    return float(np.median(interior.rows[:, 0]) - np.median(_background(painted).rows[:, 0]))


def _weights(pools: Mapping[Kind, Pool]) -> dict[Kind, float]:
    """Balance the zones, and let the guesses at the background count for little."""
    weights = {kind: _ZONE_WEIGHTS[kind[1]] for kind in pools}
    sources = {source for source, _ in pools}
    informed = sources & {Source.STROKE, Source.FOUND}
    weights[Source.NEARBY, Zone.BACKGROUND] = 0 if Source.FOUND in sources else _NEARBY
    weights[Source.ANYWHERE, Zone.BACKGROUND] = _ANYWHERE if informed else _ANYWHERE_WITHOUT_STROKES
    if far := pools.get((Source.FOUND, Zone.BACKGROUND)):
        n_found = sum(pool.population for kind, pool in pools.items() if kind[0] == Source.FOUND)
        weights[Source.FOUND, Zone.BACKGROUND] = min(
            far.population / n_found / _AMPLE_BACKGROUND, 1
        )
    return weights


def _detect_in(
    lessons: Sequence[Lesson], look: LearnedAppearance
) -> tuple[Clusters, list[Detection], float]:
    """Return the priors and the leniency that the examples call for, and what is found by them."""
    floods = parallel_map(lambda lesson: flood(lesson.sampled, look), lessons)
    known = [
        known_boundaries(each.basins, lesson.examples, each.boundary_evidence)
        for lesson, each in zip(lessons, floods, strict=True)
    ]
    priors = anchored_priors(*map(np.concatenate, zip(*known, strict=True)))
    detections = parallel_map(lambda each: each.detect(priors), floods)
    leniency = _leniency(lessons, detections)
    return priors, [replace(each, odds=each.odds + leniency) for each in detections], leniency


def _leniency(lessons: Sequence[Lesson], detections: Sequence[Detection]) -> float:
    """Return the log odds that a typical example lacks, as it was found."""
    odds = []
    for lesson, detection in zip(lessons, detections, strict=True):
        for example in lesson.examples:
            covered = detection.groups[detection.basins.labels[example.box][example.inside]]
            if covered.any():
                odds.append(detection.odds[np.bincount(covered[covered > 0]).argmax()])
    return float(np.clip(_EXAMPLE_ODDS - np.median(odds), 0, _MOST_LENIENCY)) if odds else 0
