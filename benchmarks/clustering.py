"""The clustering methods: noise, bias fields, the number of classes, starts, and speed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from skimage import data as samples

import napari_fuzzyseg as fs
from benchmarks import clustering_peers as peers
from benchmarks import scores
from benchmarks.cases import Example, QualityCase, SpeedCase, read_set
from napari_fuzzyseg import scenes

K, ITERATIONS = peers.K, peers.ITERATIONS
FIXED_WORK = {"n_classes": K, "max_iter": ITERATIONS, "tol": 0}


def quality(data: Path) -> Iterator[QualityCase]:
    yield from _pork(data)
    for name in ("brain-brainweb-2mm", "brain-icbm152"):
        for biased in (False, True):
            yield QualityCase(
                f"{name}{', with a bias field' * biased}: mean Dice",
                [_brain(data / name, biased)],
                scores.mean_dice,
                {"BiasFCM": fs.BiasFCM(n_classes=3), "FCM": fs.FCM(n_classes=3)}
                | ({"ANTs N4 + Atropos": peers.n4_atropos} if "brainweb" in name else {}),
            )
    for color in (False, True):
        patches = [scenes.patches(k, color=color, seed=s) for k in range(2, 7) for s in range(20)]
        yield QualityCase(
            f"Patches, k = 2 to 6, {'colour' if color else 'grey'}: share with the right k",
            [Example(*scene) for scene in patches],
            lambda labels, truth: float(labels.max() == truth.max()),
            {"RoughKMeans": fs.RoughKMeans(), "FCM": fs.FCM(n_classes="auto")},
        )


def speed(data: Path) -> Iterator[SpeedCase]:
    retina = samples.retina()
    noisy = retina + np.random.default_rng(0).standard_normal(retina.shape, np.float32)
    rgb, lab = fs.FCM(color_space="rgb", **FIXED_WORK), fs.FCM(**FIXED_WORK)
    peer = {"scikit-fuzzy": partial(peers.scikit_fuzzy, retina)}
    noisy_peer = {"scikit-fuzzy": partial(peers.scikit_fuzzy, noisy)}
    cases = [
        (
            "FCM, RGB",
            retina,
            rgb,
            peer | {"fuzzy-c-means": partial(peers.fuzzy_c_means, retina)},
        ),
        ("FCM, Lab (default)", retina, lab, peer),
        ("FCM, RGB, no colour repeats", noisy, rgb, noisy_peer),
        ("FCM, Lab, no colour repeats", noisy, lab, noisy_peer),
        ("RIFCM", retina, fs.RIFCM(**FIXED_WORK), peer),
    ]
    k_means = {
        "scikit-learn": partial(peers.scikit_learn, retina),
        "OpenCV": partial(peers.opencv, retina),
    }
    for space, name in (("rgb", "RGB"), ("auto", "Lab (default)")):
        method = fs.KMeans(n_classes=K, color_space=space)
        cases.append((f"KMeans, {name}", retina, method, k_means))
    for name, image, method, rivals in cases:
        yield SpeedCase(f"{name}, 2 MP", partial(fs.segment, image, method), rivals)
    brain = _brain(data / "brain-brainweb-2mm", biased=True)
    ours = partial(fs.segment, brain.image, fs.BiasFCM(), **brain.facts)
    yield SpeedCase("BiasFCM, BrainWeb", ours, {"N4 + Atropos": partial(peers.n4_atropos, brain)})


def _pork(data: Path) -> Iterator[QualityCase]:
    photos = [example.image[::2, ::2] for example in read_set(data / "pork-marbling")]
    margins = ((20, 20), (60, 60), (0, 0))
    laid = [scenes.on_cloth(np.pad(photo, margins), seed) for seed, photo in enumerate(photos)]
    on_hue = {"n_classes": 2, "color_space": "hue"}
    for share in (0, 0.1, 0.2):
        yield QualityCase(
            f"Pork on cloth, {share:.0%} impulses: misclassified %",
            [Example(scenes.with_impulses(x, share, s), t) for s, (x, t) in enumerate(laid)],
            scores.misclassification,
            {
                "RIFCM": fs.RIFCM(n_classes=2),
                "IFCM on hue": fs.IFCM(**on_hue),
                "FCM on hue": fs.FCM(**on_hue),
                "KMeans on hue": fs.KMeans(**on_hue),
                "Otsu": fs.Otsu(),
            },
        )


def _brain(folder: Path, biased: bool) -> Example:
    brain = next(read_set(folder))
    mask = brain.truth > 0
    volume = scenes.with_bias_field(brain.image, mask) if biased else brain.image
    return Example(volume, brain.truth, {"mask": mask})
