"""PCA-FCM from a few dabs per class, beside a random forest on the same dabs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from skimage import feature, future

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, read_set
from benchmarks.scores import mean_dice
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array


def quality(data: Path) -> Iterator[QualityCase]:
    yield _case("shaded objects", (scenes.shaded_objects(seed) for seed in range(10)))
    for name in ("wbc-cellavision", "wbc-tecom"):
        yield _case(name, ((cell.image, cell.truth + 1) for cell in read_set(data / name)))


def _case(name: str, pairs: Iterable[tuple[Array, Array]]) -> QualityCase:
    examples = [
        Example(image, truth, {"scribbles": scenes.dabs(truth, seed)})
        for seed, (image, truth) in enumerate(pairs)
    ]
    contenders = {
        "PCAFCM": fs.PCAFCM(),
        "FCM": fs.FCM(),
        "scikit-learn random forest": _random_forest,
    }
    return QualityCase(f"{name} from dabs, mean Dice", examples, mean_dice, contenders)


def _random_forest(example: Example) -> Array:
    """scikit-image's trainable segmentation, on colour, edges and texture at several scales."""
    from sklearn.ensemble import RandomForestClassifier

    features = feature.multiscale_basic_features(example.image, sigma_max=8, channel_axis=-1)
    forest = RandomForestClassifier(n_estimators=50, random_state=0)
    future.fit_segmenter(example.facts["scribbles"], features, forest)
    return future.predict_segmenter(features, forest)
