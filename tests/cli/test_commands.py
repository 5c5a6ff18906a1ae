import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile
from click.testing import CliRunner

import napari_fuzzyseg as fs
from napari_fuzzyseg.cli import main
from napari_fuzzyseg.methods.parameters import parameters_of
from napari_fuzzyseg.methods.registry import all_methods
from tests import pictures
from tests.batch import wells
from tests.batch.folders import contents, fill, names


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fill(tmp_path / "images", 2)


def fuzzyseg(line, *more):
    return CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)


@pytest.mark.parametrize("name", all_methods())
def test_every_parameter_is_an_option(name):
    method, options = all_methods()[name], []
    help_text = fuzzyseg(f"run --method {name} --help").output
    for parameter in parameters_of(method):
        flag = parameter.name.replace("_", "-")
        assert f"--{flag}" in help_text
        if parameter.kind == "boolean":
            options.append(f"--{flag}" if parameter.default else f"--no-{flag}")
        else:
            options.append(f"--{flag}={'' if parameter.default == () else parameter.default}")
    if method.needs_scribbles:
        tifffile.imwrite("strokes.tif", pictures.strokes())
        options.append("--scribbles=strokes.tif")
    if method.needs_seeds:
        assert "--seeds" in fuzzyseg(f"run images --method {name} --out out").output
        tifffile.imwrite("seeds.tif", pictures.seeds())
        options.append("--seeds=seeds.tif")
    assert fuzzyseg(f"run images/00.tif --method {name} --out out", *options).exit_code == 0
    assert fs.load_recipe("out/recipe.json") == method()


def test_steps_run_on_channel_files():
    wells.fill(Path("plate"))
    fs.save_recipe(wells.STEPS, "steps.json")
    assert fuzzyseg("run plate -r steps.json -o out --channels", wells.PATTERN).exit_code == 0
    assert pd.read_csv("out/summary.csv")["foci_count"].tolist() == [4, 4]
    assert "only one method" in fuzzyseg("compare images --recipe steps.json -o report").output


def test_options_reach_the_method_and_the_recipe_repeats_the_run(tmp_path):
    result = fuzzyseg("run images -m fcm --n-classes 3 --fuzziness 1.5 --fit once -o out")
    assert (result.exit_code, result.output) == (0, "2 segmented. The results are in out\n")
    assert fs.load_recipe("out/recipe.json").method == fs.FCM(n_classes=3, fuzziness=1.5)
    fuzzyseg("run images --recipe out/recipe.json -o again --spacing 2 --unit um --overlays")
    np.testing.assert_array_equal(
        *(tifffile.imread(f"{d}/01_labels.tif") for d in ("out", "again"))
    )
    assert set(pd.read_csv("again/measurements.csv")["unit"]) == {"µm"}
    assert "01_overlay.png" in names(tmp_path / "again")


def test_processes_write_the_same_files(tmp_path):
    for out, options in (("threads", ()), ("processes", ["--processes"])):
        assert fuzzyseg(f"run images -m otsu --fit once -o {out}", *options).exit_code == 0
    assert contents(tmp_path / "processes") == contents(tmp_path / "threads")


def test_a_broken_image_is_named_and_fails_the_command(images):
    (images / "[red]cut.png").write_bytes(b"\x89PNG")
    result = fuzzyseg("run images -m otsu -o out")
    assert result.exit_code == 1
    assert result.stderr.startswith("[red]cut.png failed. It is empty, damaged")
    assert result.stdout.startswith("2 segmented, 1 failed.")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "either --method NAME or --recipe"),
        ("-m fmc", "no method 'fmc'. Choose from bias-fcm, cells-from-nuclei, fcm,"),
        ("-m otsu --fuzziness 2", "otsu does not take --fuzziness"),
        ("-m fcm --fuzziness 1", "greater than 1"),
        ("-m fcm --spacing 0,5", "positive numbers"),
        ("-m fcm --unit mm", "--spacing"),
        ("-r images/00.tif", "not JSON"),
        ("-r images/00.tif --seed 1", "its own parameters"),
    ],
)
def test_bad_options_name_the_cause(tmp_path, options, cause):
    result = fuzzyseg(f"run images -o out {options}")
    assert result.exit_code != 0
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_it_needs_no_qt_and_loads_no_reader_of_scans():
    script = (
        "import sys; sys.modules.update(napari=None, qtpy=None, magicgui=None)\n"
        "sys.modules.update(nibabel=None, pydicom=None, SimpleITK=None)\n"
        "from napari_fuzzyseg.cli import main\n"
        "for command in ('run', 'compare'):\n"
        "    main([command, 'images', '-m', 'otsu', '-o', command], standalone_mode=False)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "2 segmented" in output
    assert "not accuracy" in output


def test_compare_ranks_by_the_truth(tmp_path, images):
    (tmp_path / "truth").mkdir()
    for name in ("00", "01_mask"):
        truth = PIL.Image.fromarray(pictures.discs().astype(np.uint8) + 1)
        truth.putpalette([0, 0, 0, 0, 200, 0, 200, 0, 0])
        truth.save(f"truth/{name}.png")
    tifffile.imwrite(images / "a&b.tif", pictures.grey())
    fs.save_recipe(fs.KMeans(n_classes=6), "six.json")
    result = fuzzyseg("compare images --truth truth -r six.json -m kmeans -o report")
    assert (result.exit_code, result.stderr[:38]) == (1, "a&b.tif was left out. It has no truth.")
    ranking = pd.read_csv("report/ranking.csv")
    assert ranking["method"].tolist() == ["KMeans", "six.json"]
    assert ranking["dice"][0] == 1 > ranking["dice"][1]
    assert pd.read_csv("report/scores.csv")["image"].tolist() == ["00.tif"] * 2 + ["01.tif"] * 2
    assert fs.load_recipe("report/best_recipe.json") == fs.KMeans(n_classes=2)
    report = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert "a&amp;b.tif was left out" in report
    assert "data:image/jpeg" in report


def test_compare_chooses_methods_by_itself():
    assert fuzzyseg("compare images -o report").exit_code == 0
    ranking = pd.read_csv("report/ranking.csv")
    assert len(ranking) >= 4
    assert ranking["agreement"].is_monotonic_decreasing


def test_the_channel_is_an_index_or_a_name(tmp_path):
    planes = np.stack([pictures.grey(), pictures.noisy(pictures.discs(centres=[(30, 40)]))])
    metadata = {"axes": "CYX", "Channel": {"Name": ["DNA", "PH3"]}}
    tifffile.imwrite("two.ome.tif", planes, metadata=metadata)
    for channel, stored, count in (("0", 0, 5), ("PH3", "PH3", 1)):
        line = f"run two.ome.tif -m watershed-fcm --channel {channel} -o {channel}"
        assert fuzzyseg(line).exit_code == 0
        assert fs.load_recipe(f"{channel}/recipe.json").channel == stored
        assert len(pd.read_csv(f"{channel}/measurements.csv")) == count
