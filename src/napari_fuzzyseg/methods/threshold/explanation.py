"""The chart that explains a mixture threshold."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.methods.chart import Chart, Curve, VerticalLines
from napari_fuzzyseg.methods.threshold.energy import Cuts, Histogram
from napari_fuzzyseg.methods.threshold.mixture import Mixture

_POOLED_BINS = 4


def threshold_chart(
    encoder: Encoder, histogram: Histogram, mixture: Mixture, cuts: Cuts, otsu: Array
) -> Chart:
    """Plot the histogram, the mixture, the energy and both sets of thresholds, in image units."""

    def in_units(levels: Sequence[float] | Array) -> Array:
        return encoder.low + encoder.span * np.asarray(levels, float)

    levels = histogram.levels
    middles = in_units(_pooled(levels) / _POOLED_BINS)
    curves = [
        Curve("histogram", middles, _pooled(histogram.counts) / histogram.counts.sum(), "area"),
        Curve("mixture", middles, _pooled(mixture.density(levels)) * (levels[1] - levels[0])),
        Curve("energy", in_units(cuts.levels), cuts.energy, secondary=True),
    ]
    lines = [
        VerticalLines("threshold", in_units(cuts.thresholds)),
        VerticalLines("Otsu", in_units(otsu), reference=True),
    ]
    return Chart("intensity", "share of pixels", curves, lines)


def _pooled(values: Array) -> Array:
    return values.reshape(-1, _POOLED_BINS).sum(axis=1)
