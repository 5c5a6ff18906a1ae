import base64
import re

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.comparison.pictures import DisplayPlane
from napari_fuzzyseg.comparison.report import html_report
from napari_fuzzyseg.image.image import Image
from tests import pictures


@pytest.fixture(scope="module")
def comparison():
    methods = {
        "=1+1": fs.KMeans(n_classes=5),
        "<b>$\\x$": fs.FCM(fuzziness=1.7),
        "broken": fs.FCM(color_space="hue"),
    }
    return fs.compare(pictures.grey(), methods, truth=pictures.discs())


def test_the_csv_holds_the_table_and_no_formula(comparison, tmp_path):
    comparison.save(tmp_path / "table.CSV")
    table = pd.read_csv(tmp_path / "table.CSV")
    assert table.method[0] == "'=1+1"
    assert np.allclose(table.dice, comparison.table.dice, equal_nan=True)


def test_the_report_is_self_contained_and_names_stay_text(comparison, tmp_path):
    comparison.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    shapes = [iio.imread(base64.b64decode(source.split(",")[1])).shape for source in sources]
    assert shapes == [(341, 512, 3)] * 7
    assert "<b>" not in page
    assert page.index("&lt;b&gt;") < page.index("=1+1")  # the better one comes first
    for text in ("fuzziness=1.7", "needs an RGB image", "0 is background", "1.000"):
        assert text in page


def test_one_report_holds_many_images(comparison):
    sections = [comparison.report_section(name, size=16) for name in ("a.tif", "<i>.tif")]
    page = html_report(sections, comparison.table[["method", "dice"]], ["<u> is broken"])
    assert page.index("&lt;u&gt;") < page.index("Ranking") < page.index("&lt;i&gt;.tif")
    assert page.count("<img") == 2 * 7


def test_the_figure_holds_each_picture_unchanged(comparison, tmp_path):
    comparison.save(tmp_path / "figure.png")
    figure = iio.imread(tmp_path / "figure.png")[..., :3]
    plane = DisplayPlane.of(comparison.loaded.image, 480)
    picture = plane.with_labels(comparison.labels[1], clear=comparison.background)
    assert picture[80].tobytes() in figure.tobytes()


def test_an_unknown_format_is_refused(comparison, tmp_path):
    with pytest.raises(fs.InputError, match="html"):
        comparison.save(tmp_path / "report.docx")


def test_a_plane_lies_amid_the_mask_and_has_square_pixels():
    volume = np.random.default_rng(0).random((9, 2, 10, 20))
    mask = np.zeros((9, 10, 20), bool)
    mask[:3] = True
    plane = DisplayPlane.of(Image.of(volume, frame_axis=1, mask=mask, spacing=(1, 3, 1)))
    assert plane.caption == "frame 1, slice 1"
    assert np.array_equal(volume[plane.key], volume[1, 1].repeat(3, axis=0))
    assert np.array_equal(plane.with_labels(np.zeros(volume.shape, int)), plane.picture())


def test_people_see_the_names_of_the_menu_and_programs_those_of_python(tmp_path):
    methods = [fs.PCAFCM(), *fs.sweep(fs.FCM(), "n_classes", [2, 3]), fs.Otsu(), fs.Otsu()]
    comparison = fs.compare(pictures.colour(), methods, stability=False)
    assert comparison.titles == {
        "PCAFCM": "Shadow-robust FCM",
        "FCM k=2": "Fuzzy c-means, 2 classes",
        "FCM k=3": "Fuzzy c-means, 3 classes",
        "Otsu": "Otsu threshold",
        "Otsu (2)": "Otsu threshold (2)",
    }
    comparison.save(tmp_path / "table.csv")
    comparison.save(tmp_path / "report.html")
    assert pd.read_csv(tmp_path / "table.csv")["method"].tolist() == list(comparison.titles)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(f"<td>{title}</td>" in page for title in comparison.titles.values())
    assert not any(f"<td>{name}</td>" in page for name in comparison.titles)


@pytest.mark.parametrize("truth", [None, pictures.discs(), 2 - pictures.discs()])
def test_pictures_leave_the_background_as_it_is(truth):
    comparison = fs.compare(pictures.grey(), [fs.Otsu()], truth=truth, stability=False)
    assert comparison.background == comparison.labels[0][0, 0]
    section = comparison.report_section()
    image, result = (iio.imread(section.pictures[at][2]).astype(int) for at in (0, -1))
    changed = np.abs(result - image).max(axis=-1) > 20
    assert changed.mean() == pytest.approx(pictures.discs().mean(), abs=0.03)
