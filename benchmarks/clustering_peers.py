"""Other libraries' clustering, on images whose last axis holds the channels."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cases import Example, Seconds
from napari_fuzzyseg.arrays import Array

K, ITERATIONS = 4, 20
_FUZZY_C_MEANS = f"""
import sys, time, fcmeans, numpy
points, start = numpy.load(sys.argv[1]), time.perf_counter()
model = fcmeans.FCM(n_clusters={K}, max_iter={ITERATIONS}, error=1e-9, random_state=0)
model.fit(points)
model.u.argmax(axis=1)
print(time.perf_counter() - start)
"""


def n4_atropos(example: Example) -> Array:
    import ants

    volume = ants.from_numpy(example.image.astype(np.float32), spacing=(2.0, 2.0, 2.0))
    mask = volume.new_image_like(example.facts["mask"].astype(np.float32))
    two_levels = {"iters": [50, 50], "tol": 1e-7}  # the default four follow the tissues themselves
    corrected = ants.n4_bias_field_correction(volume, mask, convergence=two_levels)
    found = ants.atropos(corrected, mask, i="kmeans[3]", m="[0.4,1x1x1]", c="[5,0]")
    return found["segmentation"].numpy().astype(np.uint8)


def scikit_fuzzy(image: Array) -> Array:
    from skfuzzy import cmeans

    points = image.reshape(-1, image.shape[-1]).T.astype(float)
    return cmeans(points, K, 2, error=0, maxiter=ITERATIONS, seed=0)[1].argmax(axis=0)


def scikit_learn(image: Array) -> Array:
    from sklearn.cluster import KMeans

    return KMeans(K, random_state=0).fit_predict(
        image.reshape(-1, image.shape[-1]).astype(np.float32)
    )


def opencv(image: Array) -> Array:
    import cv2

    cv2.setRNGSeed(0)
    stop = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 300, 0.1)
    points = image.reshape(-1, image.shape[-1]).astype(np.float32)
    return cv2.kmeans(points, K, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1]


def fuzzy_c_means(image: Array) -> Seconds:
    """It needs NumPy 1, so it runs in the interpreter that FUZZY_C_MEANS_PYTHON names."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "points.npy")
        np.save(path, image.reshape(-1, image.shape[-1]).astype(float))
        command = [os.environ["FUZZY_C_MEANS_PYTHON"], "-c", _FUZZY_C_MEANS, path]
        return Seconds(subprocess.check_output(command))
