"""K-means."""

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.clustering import HARD
from napari_fuzzyseg.methods.clustering.centres import Clustering
from napari_fuzzyseg.methods.clustering.loop import Step, c_means_step
from napari_fuzzyseg.methods.clustering.problem import Problem


class KMeans(Clustering):
    """Give each pixel to the nearest of k means, placed to minimise the squared distances."""

    name = "kmeans"
    title = "K-means"
    good_for = "Quick, hard classes where colours or intensities are distinct."
    fuzzy = False

    def step(self, problem: Problem) -> Step:
        return c_means_step(problem.features, problem.weights, HARD)

    def scores(self, squared: Floats) -> Floats:
        return -squared
