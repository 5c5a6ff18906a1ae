from .api import fit, segment
from .comparison.candidates import sweep
from .comparison.comparison import Comparison, compare
from .comparison.search import find_best
from .errors import InputError, SegmentationWarning
from .io.recipes import load_recipe, save_recipe
from .measurement.table import measure
from .methods.base import Method, Model
from .methods.clustering.bias_fcm import BiasFCM
from .methods.clustering.fcm import FCM
from .methods.clustering.ifcm import IFCM
from .methods.clustering.kmeans import KMeans
from .methods.clustering.pca_fcm import PCAFCM
from .methods.clustering.rifcm import RIFCM
from .methods.clustering.rough_kmeans import RoughKMeans
from .methods.result import Result
from .methods.threshold.gmm_threshold import GMMThreshold
from .methods.threshold.otsu import Otsu
from .methods.watershed.superpixel_fcm import SuperpixelFCM
from .methods.watershed.watershed_fcm import WatershedFCM

__all__ = [
    "FCM",
    "IFCM",
    "PCAFCM",
    "RIFCM",
    "BiasFCM",
    "Comparison",
    "GMMThreshold",
    "InputError",
    "KMeans",
    "Method",
    "Model",
    "Otsu",
    "Result",
    "RoughKMeans",
    "SegmentationWarning",
    "SuperpixelFCM",
    "WatershedFCM",
    "compare",
    "find_best",
    "fit",
    "load_recipe",
    "measure",
    "save_recipe",
    "segment",
    "sweep",
]
