"""The editor's gestures beside plain stand-ins.

`python -m benchmarks.editing DATA` prints the quality table. Its rows pool the trials of all
images, because some have one object and some have no two that touch.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import click
import numpy as np
from scipy import ndimage as ndi
from skimage import filters, segmentation

import napari_fuzzyseg as fs
from benchmarks.cases import Example, SpeedCase, read_set
from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.canvas import box_of, corner
from napari_fuzzyseg.scenes import touching_nuclei

SETS = (
    "nuclei-dsb2018",
    "nuclei-u2os",
    "particles-emps",
    "nuclei-monuseg",
    "nuclei-ki67",
    "cells-cornea",
    "seeds-sorghum",
    "bacteria-ecoli",
    "cells-phase",
    "nuclei3d-synthetic",
    "nuclei3d-embryo",
)
TRIALS_PER_IMAGE = 20
SLIP = 0.05  # the standard deviation of the end of a drag, as a share of its length
SIDE = 2000  # of the 4 MP image

Pixel = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Trial:
    """Labels with one error, and a click in each of the true objects that it concerns.

    If it has the ends of a `drag`, that is the gesture, and the click only names the object.
    """

    example: Example
    labels: Array
    clicks: tuple[Pixel, ...]
    drag: Array | None = None

    def act(self, editor: fs.Editor) -> None:
        """Outline along the drag, add at one click, or split between two."""
        if self.drag is not None:
            editor.outline(*self.drag)
        else:
            (editor.add if len(self.clicks) == 1 else editor.split)(*self.clicks)

    def iou(self, corrected: Array) -> float:
        """Return the IoU of the worst of the clicked objects."""
        truth = self.example.truth
        return min(
            iou(corrected == corrected[at], truth == truth[at]) if corrected[at] else 0.0
            for at in self.clicks
        )


def iou(one: Mask, other: Mask) -> float:
    return np.count_nonzero(one & other) / np.count_nonzero(one | other)


def click_in(mask: Mask, rng: np.random.Generator, spacing: Sequence[float] | None = None) -> Pixel:
    """Return where a person might click: any pixel at least a third as deep as the deepest."""
    box = box_of(mask)
    depth = ndi.distance_transform_edt(np.pad(mask[box], 1), spacing)
    return tuple((rng.choice(np.argwhere(depth >= depth.max() / 3)) - 1 + corner(box)).tolist())


def drag_across(mask: Mask, rng: np.random.Generator) -> Array:
    """Return where a person might drag: along an object's length, missing both ends a little."""
    pixels = np.argwhere(mask)
    offsets = pixels - pixels.mean(axis=0)
    along = offsets @ (axis := np.linalg.eigh(offsets.T @ offsets)[1][:, -1])
    ends = pixels.mean(axis=0) + np.outer([along.min(), along.max()], axis)
    return np.asarray(ends + rng.normal(0, max(SLIP * np.ptp(along), 0.5), ends.shape))


def touching_pairs(labels: Array) -> Array:
    """Return the numbers of each two objects that share a face, as (pair, 2)."""
    pairs = []
    for axis in range(labels.ndim):
        along = np.moveaxis(labels, axis, 0)
        touch = (along[1:] != along[:-1]) & (along[1:] > 0) & (along[:-1] > 0)
        pairs.append(np.column_stack([along[1:][touch], along[:-1][touch]]))
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def examples_of(folder: Path) -> list[Example]:
    """Read a set, with the keywords that `Editor` needs for it."""
    spacing = {"spacing": (2.18, 1, 1)} if folder.name == "nuclei3d-embryo" else {}
    return [
        replace(e, facts=spacing | ({"channel_axis": -1} if e.image.ndim > e.truth.ndim else {}))
        for e in read_set(folder)
    ]


def erased(example: Example, seed: int, *, alone: bool = False) -> Iterator[Trial]:
    """Erase one true object at a time, or all of them if it is to be added `alone`."""
    truth, rng = example.truth, np.random.default_rng(seed)
    for number in rng.permutation(np.unique(truth[truth > 0]))[:TRIALS_PER_IMAGE]:
        labels = np.zeros_like(truth) if alone else truth * (truth != number)
        at = click_in(truth == number, rng, example.facts.get("spacing"))
        yield Trial(example, labels, (at,))


def dragged(example: Example, seed: int) -> Iterator[Trial]:
    """Erase the same objects, and drag along each."""
    truth, rng = example.truth, np.random.default_rng(seed)
    for trial in erased(example, seed):
        yield replace(trial, drag=drag_across(truth == truth[trial.clicks[0]], rng))


def joined(example: Example, seed: int) -> Iterator[Trial]:
    """Join two true objects that touch, a pair at a time.

    Where a truth keeps all its objects apart by thin lines, such a line is filled.
    """
    truth, rng = example.truth, np.random.default_rng(seed)
    touching = touching_pairs(truth)
    pairs = touching if len(touching) else touching_pairs(segmentation.expand_labels(truth, 1.5))
    for pair in rng.permutation(pairs)[:TRIALS_PER_IMAGE]:
        a, b = (click_in(truth == n, rng, example.facts.get("spacing")) for n in pair)
        labels = np.where(truth == pair[1], pair[0], truth)
        if not len(touching):
            closed = ndi.binary_closing(labels == pair[0], np.ones((3,) * truth.ndim), 2)
            labels[closed & (truth == 0)] = pair[0]
        yield Trial(example, labels, (a, b))


def edited(trial: Trial) -> Array:
    """Make the gesture. A refusal counts as a failure."""
    editor = fs.Editor(trial.example.image, trial.labels, **trial.example.facts)
    try:
        trial.act(editor)
    except fs.InputError:
        return np.zeros_like(trial.labels)
    return editor.labels


def flooded(trial: Trial) -> Array:
    """The stand-in for add: a flood on the click's side of Otsu's threshold in a window."""
    (at,), labels = trial.clicks, trial.labels.astype(np.int32)
    areas = np.bincount(labels.ravel())[1:]
    reach = round(1.5 * np.median(areas[areas > 0]) ** (1 / labels.ndim)) if areas.any() else 40
    window = tuple(slice(max(index - reach, 0), index + reach + 1) for index in at)
    seed, free = tuple(at - corner(window)), labels[window] == 0
    grey = filters.gaussian(trial.example.image[window].reshape(*free.shape, -1).mean(axis=-1))
    bright = grey > filters.threshold_otsu(grey.ravel())
    found = segmentation.flood((bright == bright[seed]) & free, seed, connectivity=1)
    labels[window][found] = len(areas) + 1
    return labels


def disc_on_drag(trial: Trial) -> Array:
    """The stand-in for outline: the free pixels of the disc or ball whose diameter is the drag."""
    assert trial.drag is not None
    steps = np.broadcast_to(trial.example.facts.get("spacing", 1), trial.labels.ndim)
    (a, b), grid = trial.drag * steps, np.indices(trial.labels.shape, sparse=True)
    squares = sum((at * n - mid) ** 2 for at, n, mid in zip(grid, steps, (a + b) / 2, strict=True))
    return np.asarray((squares <= (np.linalg.norm(b - a) + 1) ** 2 / 4) & (trial.labels == 0))


def nearest_click(trial: Trial) -> Array:
    """The stand-in for split: each pixel goes to the nearer click."""
    inside = trial.labels == trial.labels[trial.clicks[0]]
    offsets = np.argwhere(inside)[:, np.newaxis] - trial.clicks
    lengths = np.linalg.norm(offsets * trial.example.facts.get("spacing", 1), axis=-1)
    parts = np.zeros(inside.shape, np.int32)
    parts[inside] = 1 + lengths.argmin(axis=1)
    return parts


Trials = Callable[[Example, int], Iterator[Trial]]
GESTURES: dict[str, tuple[Trials, Callable[[Trial], Array]]] = {
    "add": (erased, flooded),
    "add, no object yet": (partial(erased, alone=True), flooded),
    "outline": (dragged, disc_on_drag),
    "split": (joined, nearest_click),
}


def large_field() -> Example:
    """Return 4 MP of touching nuclei."""
    scenes = [touching_nuclei(seed) for seed in range(49)]
    image, truth = (
        np.ascontiguousarray(np.block([tiles[row::7] for row in range(7)])[:SIDE, :SIDE])
        for tiles in (
            [image for image, _ in scenes],
            [(truth + np.int32(100 * n)) * (truth > 0) for n, (_, truth) in enumerate(scenes)],
        )
    )
    return Example(image, truth)


def speed(data: Path) -> Iterator[SpeedCase]:
    field = large_field()
    for name, (trials, stand_in) in GESTURES.items():
        trial = next(trials(field, 0))
        editor = fs.Editor(field.image, trial.labels)
        yield SpeedCase(
            f"Editor on 4 MP: {name}",
            partial(_and_undo, editor, trial),
            {"a plain stand-in": partial(stand_in, trial)},
        )


def _and_undo(editor: fs.Editor, trial: Trial) -> None:
    trial.act(editor)
    editor.undo()


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("sets", nargs=-1)
def main(data: Path, sets: tuple[str, ...]) -> None:
    """Print the share of trials with an IoU above 0.5, and in brackets their median IoU."""
    print("| Set | Gesture | Trials | Odd images | All | Stand-in |\n|---|---|---|---|---|---|")
    for name in sets or SETS:
        examples = examples_of(data / name)
        for gesture, (trials, stand_in) in GESTURES.items():
            rows = [
                (index % 2, trial.iou(edited(trial)), trial.iou(stand_in(trial)))
                for index, example in enumerate(examples)
                for trial in trials(example, index)
            ]
            odd, ours, theirs = np.reshape(rows, (-1, 3)).T
            cells = " | ".join(map(_summary, (ours[odd == 1], ours, theirs)))
            print(f"| {name} | {gesture} | {len(rows)} | {cells} |", flush=True)


def _summary(ious: Array) -> str:
    return f"{np.mean(ious > 0.5):.1%} ({np.median(ious):.2f})" if len(ious) else ""


if __name__ == "__main__":
    main()
