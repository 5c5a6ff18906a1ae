"""Results folders as version 0.1.0 wrote them. They stand for users' own: never write them again.

`beside` holds its images too. `apart` was made from `plate1`, which has since moved.
"""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from napari_fuzzyseg.cli import main
from tests.batch.folders import contents

RELEASED = Path(__file__).parent / "results_v1"
RUNS = {
    "beside": ("beside --method otsu --overlays --out beside", 4),
    "apart": ("plate1 --method fcm --n-classes 2 --overlays --out apart", 2),
}


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


def run(folder):
    ended = CliRunner().invoke(main, ["run", *RUNS[folder][0].split()])
    assert ended.exit_code == 0, ended.output
    return ended.output


@pytest.mark.parametrize("folder", RUNS)
def test_a_finished_folder_is_done_and_loses_nothing(folder):
    assert run(folder).startswith(f"{RUNS[folder][1]} already done.")
    assert contents(RELEASED / folder).items() <= contents(Path(folder)).items()


@pytest.mark.parametrize("folder", RUNS)
def test_an_interrupted_folder_is_finished(folder):
    for name in ("picture_labels.tif", "measurements.csv"):
        Path(folder, name).unlink()
    assert f"1 segmented, {RUNS[folder][1] - 1} already done." in run(folder)
    now, released = contents(Path(folder)), contents(RELEASED / folder)
    for name in ("calibrated_labels.tif", "picture_labels.tif", "measurements.csv"):
        assert now[name] == released[name]
