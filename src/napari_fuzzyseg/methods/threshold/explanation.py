"""The chart that explains a mixture threshold."""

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
    levels = histogram.levels
    middles = encoder.in_units(_pooled(levels) / _POOLED_BINS)
    curves = [
        Curve("pixels", middles, _pooled(histogram.counts) / histogram.counts.sum(), "area"),
        Curve("fitted", middles, _pooled(mixture.density(levels)) * (levels[1] - levels[0])),
        Curve("cost of a cut", encoder.in_units(cuts.levels), cuts.energy, secondary=True),
    ]
    lines = [
        VerticalLines("threshold", encoder.in_units(cuts.thresholds)),
        VerticalLines("Otsu threshold", encoder.in_units(otsu), reference=True),
    ]
    caption = "Classes are cut where the cost is low: where pixels in doubt lie on edges."
    return Chart("intensity", "share of pixels", curves, lines, caption)


def _pooled(values: Array) -> Array:
    return values.reshape(-1, _POOLED_BINS).sum(axis=1)
