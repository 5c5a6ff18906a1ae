"""The unaided finder as a complement, for the objects that are unlike every example."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.examples import split_examples
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.examples.appearance import Form
from napari_fuzzyseg.methods.watershed.examples.outlines import REDRAWN, best_match, struck
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.objects.calibration import calibrate
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from napari_fuzzyseg.methods.watershed.objects.detection import NEUTRAL_SENSITIVITY, detect
from napari_fuzzyseg.methods.watershed.objects.drawing import Drawing, draw
from napari_fuzzyseg.methods.watershed.objects.graph import Regions
from napari_fuzzyseg.methods.watershed.objects.hierarchy import Hierarchy
from napari_fuzzyseg.methods.watershed.objects.measuring import measure_regions
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.survey import survey_channels

# The unaided finder prefers round things, which are no peers of rods.
_SLENDER = 1.75  # the radius of a ball of the same volume, over that of the largest ball inside
_LEAST_VOLUME, _LARGE_VOLUME = 0.5, 3.0  # of a typical example's
_RAGGED = 0.08  # concavity beyond the examples'
_CONVEX = 0.03  # concavity; two discs that touch have 0.13
_MOST_TAKEN = 0.5  # the share of a missed object that may be labelled already
_MOST_SHARED = 0.2  # the same, by objects that lie mainly outside it


class Complement(Declared):
    """An unaided model that agrees with what was painted."""

    encoder: Encoder
    appearance: Appearance
    clusters: Clusters
    leads: bool
    """Whether its objects come first, and the learned ones fill the gaps."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.encoder.n_features != 1:
            raise ValueError("the complement needs an encoder with one feature")
        return self

    @classmethod
    def fit(cls, windows: Sequence[Frame], channel: int | str, form: Form) -> Self | None:
        """Return it if it redraws the examples, and no stroke rejects an object of their size.

        It leads if they are all sections, which show little of how an object ends in depth.
        """
        drawn = {part: split_examples(part.examples, part.spacing) for part in windows}
        outlined = [part for part in windows if drawn[part]]
        n_dimensions = sum(length > 1 for length in windows[0].full_shape)
        if form.elongation > _SLENDER**n_dimensions or not outlined:
            return None
        survey, _ = survey_channels(outlined, channel)
        trial = calibrate(survey, dark=None, radius=None)
        if trial.look.tiled:  # it would take every gap between hollow objects for another
            return None
        fitted = cls(
            encoder=survey.channel.encoder,
            appearance=trial.look,
            clusters=trial.look.prior_clusters.fitted(trial.evidence)[0],
            leads=all(each.flat_axis is not None for own in drawn.values() for each in own),
        )
        found = fitted._objects_in(outlined)
        overlaps = [best_match(each, found[part])[1] for part in outlined for each in drawn[part]]
        if np.median(overlaps) < REDRAWN:
            return None
        found |= fitted._objects_in([part for part in windows if not drawn[part]])
        least = _LEAST_VOLUME * form.volume(survey.pictures[0])
        is_rejected = any(_strikes(part.background, found[part], least) for part in windows)
        return None if is_rejected else fitted

    def completed(self, learned: Drawing, frame: Frame, form: Form, sensitivity: float) -> Drawing:
        """Join its objects with the learned ones."""
        picture = Picture.of(frame, self.encoder)
        unaided = self._draw(picture, sensitivity)
        first, second = (unaided, learned) if self.leads else (learned, unaided)
        return _filled(first, second, form, picture)

    def _objects_in(self, windows: Sequence[Frame]) -> dict[Frame, Array]:
        drawings = parallel_map(lambda part: self._draw(Picture.of(part, self.encoder)), windows)
        return {w: each.hierarchy.objects() for w, each in zip(windows, drawings, strict=True)}

    def _draw(self, picture: Picture, sensitivity: float = NEUTRAL_SENSITIVITY) -> Drawing:
        return draw(detect(picture, self.appearance, self.clusters, sensitivity), self.appearance)


def _strikes(strokes: Array | None, labels: Array, least_volume: float) -> bool:
    """Tell whether the strokes enter any object of at least a given volume."""
    if strokes is None:
        return False
    volumes = np.bincount(labels.ravel())
    return bool((struck(labels, strokes, volumes) & (volumes >= least_volume))[1:].any())


def _filled(drawing: Drawing, other: Drawing, form: Form, picture: Picture) -> Drawing:
    """Add the objects that a drawing has missed or broken up, in place of their fragments."""
    own, offered = drawing.hierarchy, other.hierarchy
    present, candidates = own.objects(), offered.objects().astype(np.int32)
    unused = other.level  # only the moments are needed
    shapes = measure_regions(candidates, int(candidates.max()), unused, unused, unused, picture)
    is_added, is_fragment = _compare(present, candidates, shapes, form, picture)
    if not is_added.any():
        return drawing
    kept = own.basins * ~is_fragment.take(present)
    added = is_added.take(candidates) & (kept == 0)
    basins = np.where(added, offered.basins.astype(np.int32) + own.n_basins, kept).astype(np.int32)
    joined = Hierarchy(
        basins,
        own.n_basins + offered.n_basins,
        np.append(own.first, offered.first + own.n_basins),
        np.append(own.second, offered.second + own.n_basins),
        np.append(own.strength, offered.strength),
    )
    changed = added | is_fragment.take(present)
    return Drawing(*joined.redrawn(basins), np.where(changed, other.level, drawing.level))


def _compare(
    present: Array, candidates: Array, shapes: Regions, form: Form, picture: Picture
) -> tuple[Mask, Mask]:
    """Tell which candidates to add, and which present objects are fragments of those."""
    sizes, both = np.bincount(present.ravel()), (present > 0) & (candidates > 0)
    codes = candidates[both].astype(np.int64) * len(sizes) + present[both]
    codes, overlaps = np.unique(codes, return_counts=True)
    candidate, label = np.divmod(codes, len(sizes))
    within = 2 * overlaps > sizes[label]
    taken, shared, n_fragments = (
        np.bincount(candidate, weights, len(shapes))
        for weights in (overlaps, overlaps * ~within, within)
    )
    volume, concavity, typical = shapes.volume, shapes.concavity, form.volume(picture)
    is_missed = (taken < _MOST_TAKEN * volume) & (concavity < form.concavity + _RAGGED)
    is_broken = (n_fragments > 1) & (volume > _LARGE_VOLUME * typical) & (concavity < _CONVEX)
    is_added = is_missed | is_broken
    is_added &= (volume >= _LEAST_VOLUME * typical) & (shared < _MOST_SHARED * volume)
    is_added[0] = False
    is_fragment = np.zeros(len(sizes), bool)
    is_fragment[label[within & is_added[candidate]]] = True
    return is_added, is_fragment
