from .api import fit, segment
from .batch.recipes import load_recipe, save_recipe
from .errors import InputError, SegmentationWarning
from .evaluation.candidates import sweep
from .evaluation.comparison import Comparison, compare
from .evaluation.measurements import measure
from .evaluation.search import find_best
from .methods.base import Method, Model
from .methods.bias_fcm import BiasFCM
from .methods.fcm import FCM
from .methods.gmm_threshold import GMMThreshold
from .methods.ifcm import IFCM
from .methods.kmeans import KMeans
from .methods.otsu import Otsu
from .methods.pca_fcm import PCAFCM
from .methods.result import Result
from .methods.rifcm import RIFCM
from .methods.rough_kmeans import RoughKMeans
from .methods.superpixel_fcm import SuperpixelFCM
from .methods.watershed_fcm import WatershedFCM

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
