"""Fuzzy c-means."""

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.clustering import to_memberships
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.clustering.centres import Clustering
from napari_fuzzyseg.methods.clustering.loop import Step, c_means_step
from napari_fuzzyseg.methods.clustering.problem import Problem


class FCM(Clustering):
    """Minimise Σ uᵐ‖x - v‖² over memberships u and centres v."""

    name = "fcm"
    title = "Fuzzy c-means"
    good_for = "Classes by colour or intensity, with a map of where they are unsure."
    guided = True

    fuzziness: parameters.Fuzziness = 2.0

    def step(self, problem: Problem) -> Step:
        return problem.anchored(c_means_step(problem.features, problem.weights, self.fuzziness))

    def scores(self, squared: Floats) -> Floats:
        return to_memberships(squared, self.fuzziness)
