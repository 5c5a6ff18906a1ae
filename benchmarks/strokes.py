"""The two stroke methods under a simulated annotator, beside their peers.

Run `python -m benchmarks.strokes DATA ANNOTATOR`. ANNOTATOR is the Python file that comes with the
data. Its `annotate(segment, truth, seed, rounds)` paints four strokes in each class, corrects the
largest wrong region in each round, and returns the Dice of every round.
"""

import runpy
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import imageio.v3 as iio
import numpy as np
from scipy import ndimage as ndi
from skimage import data as samples
from skimage import feature, future, segmentation, transform

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, SpeedCase, read_set
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.workspace import Workspace

Segmenter = Callable[[Array], Array]
"""From strokes to labels. Whatever depends on the image alone has been computed."""

PLANES = ("coverage-phase", "plants-cwfid", "em-vnc", "wounds-ulcer", "photos-grabcut")
VOLUMES = ("ct-organs", "mri-hippocampus")


def ours(method: fs.Method, image: Array) -> Segmenter:
    given, workspace = fs.Image.of(image), Workspace()
    return lambda strokes: (
        run.segment(given.replace(scribbles=strokes), Recipe(method), workspace=workspace).labels
    )


def forest(image: Array) -> Segmenter:
    """scikit-image's trainable segmentation: 50 trees on multiscale features."""
    from sklearn.ensemble import RandomForestClassifier

    axis = -1 if fs.Image.of(image).rgb else None
    features = feature.multiscale_basic_features(image, sigma_max=8, channel_axis=axis)

    def segment(strokes: Array) -> Array:
        trees = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0)
        return future.predict_segmenter(features, future.fit_segmenter(strokes, features, trees))

    return segment


def watershed(image: Array) -> Segmenter:
    planes = np.moveaxis(image, -1, 0) if fs.Image.of(image).rgb else [image]
    squares = [ndi.gaussian_gradient_magnitude(plane.astype(float), 1) ** 2 for plane in planes]
    return partial(segmentation.watershed, np.sqrt(sum(squares)))


def random_walker(image: Array) -> Segmenter:
    axis = -1 if fs.Image.of(image).rgb else None
    scaled = (image - image.min()) / np.ptp(image)
    mode = "bf" if image.ndim == 2 or axis else "cg_j"
    return partial(segmentation.random_walker, scaled, mode=mode, channel_axis=axis)


CONTENDERS: dict[str, Callable[[Array], Segmenter]] = {
    "TextureFCM": partial(ours, fs.TextureFCM()),
    "FuzzyConnectedness": partial(ours, fs.FuzzyConnectedness()),
    "forest": forest,
    "watershed": watershed,
    "random-walker": random_walker,
}


def quality(data: Path) -> Iterator[QualityCase]:
    folder = data / "photos-grabcut"
    names = sorted(path.name for path in (folder / "images").iterdir())
    for painted in ("scribbles1", "scribbles2"):
        examples = [
            Example(each.image, each.truth, {"scribbles": iio.imread(folder / painted / name)})
            for name, each in zip(names, read_set(folder), strict=True)
        ]
        contenders = {name: partial(_once, prepare) for name, prepare in CONTENDERS.items()}
        yield QualityCase(f"photos-grabcut, {painted}, Dice", examples, _dice, contenders)


def _once(prepare: Callable[[Array], Segmenter], example: Example) -> Array:
    return prepare(example.image)(example.facts["scribbles"])


def _dice(labels: Array, truth: Array) -> float:
    found, true = (labels == 2) & (truth > 0), truth == 2
    return float(2 * (found & true).sum() / (found.sum() + true.sum()))


def speed(data: Path) -> Iterator[SpeedCase]:
    image = transform.resize(samples.immunohistochemistry(), (1000, 1000), preserve_range=True)
    image = image.astype(np.uint8)
    strokes = scenes.dabs(1 + (image[..., 2] < image[..., 0] - 20), per_class=20, radius=4)
    for name, peer in (("TextureFCM", "forest"), ("FuzzyConnectedness", "watershed")):
        yield from _cold_and_warm("1 MP RGB", name, peer, image, strokes)
    ct = next(read_set(data / "ct-organs"))
    zoom = np.divide((200, 512, 512), ct.image.shape)
    volume = ndi.zoom(ct.image, zoom, order=1)
    organs = ndi.zoom(ct.truth[len(ct.truth) // 2], zoom[1:], order=0)
    for truth in (1 + (organs == 2), organs):
        strokes = np.zeros(volume.shape, np.uint8)
        strokes[100] = scenes.dabs(truth, per_class=20, radius=4)
        size = f"512 × 512 × 200, {len(np.unique(strokes[100])) - 1} classes"
        yield from _cold_and_warm(size, "FuzzyConnectedness", "", volume, strokes)


def _cold_and_warm(
    size: str, name: str, peer: str, image: Array, strokes: Array
) -> Iterator[SpeedCase]:
    example = Example(image, facts={"scribbles": strokes})
    other = {"Otsu": partial(fs.segment, image, fs.Otsu())}
    yield SpeedCase(
        f"{name}, {size}, first run",
        partial(_once, CONTENDERS[name], example),
        {peer: partial(_once, CONTENDERS[peer], example)} if peer else other,
    )
    yield SpeedCase(
        f"{name}, {size}, a further stroke",
        partial(CONTENDERS[name](image), strokes),
        {peer: partial(CONTENDERS[peer](image), strokes)} if peer else other,
    )


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("annotator", type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(CONTENDERS)), help="A contender.")
@click.option("--images", type=int, help="Only the first so many images of each set.")
def main(data: Path, annotator: Path, only: tuple[str, ...], images: int | None) -> None:
    """Print Dice after the first strokes and after six corrections, or twelve in a volume."""
    sys.path.append(str(annotator.parent))
    annotate = runpy.run_path(str(annotator))["annotate"]
    print("| Set | Method | Held-out half | All | Worst image |\n|---|---|---|---|---|")
    for name in (*PLANES, *VOLUMES):
        examples, rounds = list(read_set(data / name))[:images], 12 if name in VOLUMES else 6
        for contender in only or CONTENDERS:
            runs = [
                annotate(CONTENDERS[contender](each.image), each.truth, seed, rounds)
                for seed, each in enumerate(examples)
            ]
            ends = np.array(runs)[:, [0, -1]]
            held_out = _arrow(ends[1::2].mean(axis=0)) if len(ends) > 1 else ""
            cells = name, contender, held_out, _arrow(ends.mean(axis=0)), _arrow(ends.min(axis=0))
            print(f"| {' | '.join(cells)} |", flush=True)


def _arrow(ends: Array) -> str:
    return f"{ends[0]:.2f} → {ends[1]:.2f}"


if __name__ == "__main__":
    main()
