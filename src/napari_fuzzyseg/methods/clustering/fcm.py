"""Fuzzy c-means."""

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.clustering import to_memberships
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.clustering.centres import Clustering
from napari_fuzzyseg.methods.clustering.loop import Step, c_means_step
from napari_fuzzyseg.methods.clustering.problem import Problem


class FCM(Clustering):
    """Fuzzy c-means: minimise Σ uᵐ‖x - v‖² over memberships u and centres v.

    References
    ----------
    .. [1] Bezdek, Ehrlich and Full (1984). FCM: the fuzzy c-means clustering algorithm.
       :doi:`10.1016/0098-3004(84)90020-7`

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.patches(3)
    >>> result = fs.segment(image, fs.FCM())
    >>> result.classes, result.memberships.shape
    ((1, 2, 3), (3, 200, 200))
    """

    name = "fcm"
    title = "Fuzzy c-means"
    good_for = "Classes by colour or intensity, with a map of where they are unsure."
    guided = True

    fuzziness: parameters.Fuzziness = 2.0

    def step(self, problem: Problem) -> Step:
        return problem.anchored(c_means_step(problem.features, problem.weights, self.fuzziness))

    def scores(self, squared: Floats) -> Floats:
        return to_memberships(squared, self.fuzziness)
