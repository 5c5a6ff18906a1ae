import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase
from napari_fuzzyseg.cli import main
from tests import pictures

TRUTH = (pictures.discs() + 1).astype(np.uint8)


@pytest.fixture
def rank(tmp_path, monkeypatch):
    """Runs the command on a grey and a colour image, and returns how it ended."""
    monkeypatch.chdir(tmp_path)
    for folder in ("images", "truth"):
        (tmp_path / folder).mkdir()
    for name, image in {"a.tif": pictures.grey(), "b.tif": pictures.colour()}.items():
        iio.imwrite(f"images/{name}", image)
        iio.imwrite(f"truth/{name}", TRUTH)
    command = ["compare", "images", "--truth", "truth", "--out", "out"]
    return lambda *options: CliRunner().invoke(main, [*command, *options])


def test_methods_are_ranked_by_mean_dice(rank):
    fs.save_recipe(fs.FCM(color_space="lab", n_classes=2), "lab.json")
    rank("-r", "lab.json", "-m", "otsu")
    table = pd.read_csv("out/ranking.csv")
    assert table["method"].tolist() == ["Otsu", "lab.json"]
    assert table["dice"].tolist() == [1, 0.5]  # a failure on grey must not flatter it
    assert table["n_failed"].tolist() == [0, 1]


@pytest.mark.parametrize(("options", "shared"), [([], 2), (["--n-classes", "3"], 3)])
def test_recipes_keep_their_class_count(rank, options, shared):
    fs.save_recipe(fs.KMeans(n_classes=4), "four.json")
    rank("-m", "kmeans", "-r", "four.json", *options)
    assert pd.read_csv("out/scores.csv")["n_classes"].tolist() == [shared, 4] * 2


def test_an_image_with_an_unusable_truth_is_left_out(rank):
    iio.imwrite("truth/a.tif", TRUTH[:5])
    ended = rank("-m", "otsu")
    assert (ended.exit_code, "a.tif was left out" in ended.output) == (1, True)
    assert pd.read_csv("out/scores.csv")["image"].tolist() == ["b.tif"]


def test_a_benchmark_scores_methods_and_peers_alike():
    left = np.indices(TRUTH.shape)[1] < 48
    examples = [Example(pictures.grey(), TRUTH), Example(pictures.grey(), TRUTH, {"mask": left})]
    case = QualityCase("", examples, lambda labels, truth: np.mean(labels == truth), {})
    assert case.scores(fs.Otsu()).tolist() == [1, 0.5]
    assert case.scores(lambda example: example.truth * ~left).tolist() == [0.5, 0.5]
