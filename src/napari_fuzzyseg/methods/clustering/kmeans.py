"""K-means."""

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.clustering import HARD
from napari_fuzzyseg.methods.clustering.centres import Clustering
from napari_fuzzyseg.methods.clustering.loop import Step, c_means_step
from napari_fuzzyseg.methods.clustering.problem import Problem


class KMeans(Clustering):
    """K-means from a k-means++ start: give each pixel to the nearest of k means.

    References
    ----------
    .. [1] Lloyd (1982). Least squares quantization in PCM. :doi:`10.1109/TIT.1982.1056489`

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.patches(3)
    >>> result = fs.segment(image, fs.KMeans(n_classes=3))
    >>> print((result.labels == truth).mean() > 0.99)
    True
    """

    name = "kmeans"
    title = "K-means"
    good_for = "Quick, hard classes where colours or intensities are distinct."
    fuzzy = False

    def step(self, problem: Problem) -> Step:
        return c_means_step(problem.features, problem.weights, HARD)

    def scores(self, squared: Floats) -> Floats:
        return -squared
