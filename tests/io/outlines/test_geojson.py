import gzip
import json
import zipfile

import numpy as np
import pytest
import rasterio.features
import shapely.geometry

import napari_fuzzyseg as fs
from tests.awkward_labels import awkward

PLANE = fs.Image(np.zeros((20, 30)))
# The grid is in pixels, as is meant.
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def box(left, top, right, bottom, **more):
    ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    return {"type": "Polygon", "coordinates": [ring], **more}


def feature(geometry, kind="annotation", name=None, **more):
    named = {"classification": {"name": name, "color": [1, 2, 3]}} if name else {}
    properties = {"objectType": kind, **named}
    return {"type": "Feature", "geometry": geometry, "properties": properties, **more}


@pytest.fixture
def read(tmp_path):
    def read(content, like=PLANE, **options):
        (tmp_path / "a.geojson").write_text(json.dumps(content))
        return fs.read(tmp_path / "a.geojson", like=like, **options)

    return read


@pytest.fixture
def written(tmp_path):
    def written(labels, **options):
        fs.write(tmp_path / "a.geojson", labels, **options)
        return json.loads((tmp_path / "a.geojson").read_bytes())["features"]

    return written


@pytest.mark.parametrize("seed", range(12))
def test_geos_finds_it_valid_and_gdal_fills_the_same_pixels(written, seed):
    labels = awkward(seed)
    features = written(labels, kind="objects")
    pairs = [(f["geometry"], f["properties"]["measurements"]["FuzzySeg object"]) for f in features]
    for geometry, label in pairs:
        shape = shapely.geometry.shape(geometry)
        assert shapely.is_valid_reason(shape) == "Valid Geometry"
        assert shape.area == np.count_nonzero(labels == label)
        assert all(part.exterior.is_ccw for part in shapely.get_parts(shape))
    assert np.array_equal(rasterio.features.rasterize(pairs, labels.shape), labels)


def test_a_pixel_is_its_square_with_its_plane_and_class(written):
    labels = np.zeros((2, 3, 5, 6), np.uint8)
    labels[1, 2, 3, 4] = 2
    (one,) = written(fs.Image(labels, "TZYX"), class_names={2: "Tumor: Positive"})
    assert one["geometry"] == box(4, 3, 5, 4, plane={"c": -1, "z": 2, "t": 1})
    assert one["properties"]["objectType"] == "annotation"
    assert one["properties"]["classification"]["names"] == ["Tumor", "Positive"]
    assert len(one["properties"]["classification"]["color"]) == 3


def test_objects_are_detections_and_share_the_colour_of_their_class(written):
    features = written(np.array([[1, 0, 2, 0, 3, 0, 4]]), class_names={1: "a", 2: "b", 3: "a"})
    assert {each["properties"]["objectType"] for each in features} == {"detection"}
    one, two, three, four = (each["properties"].get("classification") for each in features)
    assert (one, four) == (three, None)
    assert one["color"] != two["color"]


@pytest.mark.parametrize("seed", range(5))
def test_subpixel_polygons_are_filled_as_gdal_fills_them(read, seed):
    ring = np.random.default_rng(seed).uniform(-0.9, (30.9, 20.9), (9, 2)).tolist()
    geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    assert np.array_equal(read(geometry), rasterio.features.rasterize([geometry], (20, 30)))


def test_every_wrapping_gives_the_same(tmp_path):
    one = feature(box(2, 3, 6, 5), name="Gefäß")
    text = json.dumps({"type": "FeatureCollection", "features": [one]}, ensure_ascii=False)
    root = {"geometry": {}, "properties": {"objectType": "root", "childObjects": [one]}}
    contents = {
        "collection.geojson": text.encode(),
        "bom.GeoJSON": text.encode("utf-8-sig"),
        "wide.json": text.encode("utf-16"),
        "packed.geojson.gz": gzip.compress(text.encode()),
        "list.geojson": json.dumps([one]).encode(),
        "single.geojson": json.dumps(one).encode(),
        "hierarchy.geojson": json.dumps(root).encode(),
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.geojson", text)
    for name in [*contents, "a.zip"]:
        labels = fs.read(tmp_path / name, like=PLANE)
        assert labels.data.sum() == labels.data[3:5, 2:6].sum() == 8
        assert labels.class_names == {1: "Gefäß"}


def test_classified_annotations_are_classes_under_old_and_new_keys(read):
    spellings = [{"name": "Tumor", "colorRGB": -3670016}, {"names": ["Immune", "CD8"]}, "Tumor"]
    features = [
        {"geometry": box(5 * at, 0, 5 * at + 3, 3), "properties": {"classification": each}}
        for at, each in enumerate(spellings)
    ]
    labels = read(features)
    assert labels.class_names == {1: "Immune: CD8", 2: "Tumor"}
    assert labels.data[0, :15:5].tolist() == [2, 1, 2]
    objects = read(features, kind="objects")
    assert objects.data[0, :15:5].tolist() == [1, 2, 3]
    assert objects.class_names == {1: "Tumor", 2: "Immune: CD8", 3: "Tumor"}


@pytest.mark.parametrize("version", ["0.2", "0.3", "0.4"])
def test_cells_are_objects_without_the_annotation_around_them(read, version):
    cells = [
        feature(box(x, 2, x + 6, 8), "cell", name, nucleusGeometry=box(x + 2, 4, x + 4, 6))
        for x, name in [(1, "Positive"), (7, "Negative")]
    ]
    for cell in cells if version != "0.4" else ():
        del cell["properties"]["objectType"]
        cell["properties"]["measurements"] = [{"name": "Area", "value": 9}]
        cell["properties"] |= {"object_type": "cell"} if version == "0.3" else {}
        cell |= {"id": "PathCellObject"} if version == "0.2" else {}
    features = [feature(box(0, 0, 30, 20), name="Tumor"), *cells]
    with pytest.warns(fs.SegmentationWarning, match="1 outline.* mark regions"):
        assert np.bincount(read(features).data.ravel()).tolist() == [528, 36, 36]
    with pytest.warns(fs.SegmentationWarning, match="1 outline.* without a nucleus"):
        assert np.bincount(read(features, kind="nuclei").data.ravel()).tolist() == [592, 4, 4]
    assert (read(features, kind="mask").data == 1).all()


def test_a_frame_around_drawn_objects_is_no_object(read):
    drawn = [feature(box(x, 2, x + 3, 5)) for x in (1, 6, 11)]
    with pytest.warns(fs.SegmentationWarning, match="mark regions"):
        labels = read([feature(box(0, 0, 20, 10), name="Training"), *drawn])
    assert np.bincount(labels.data.ravel())[1:].tolist() == [9, 9, 9]
    assert read([feature(box(0, 10, 20, 20)), *drawn]).data.max() == 4


def test_what_is_left_out_cut_or_overlapped_is_noted(read):
    line = {"type": "LineString", "coordinates": [[0, 0], [9, 9]]}
    shapes = [box(2, 2, 4, 4), box(-5, -5, 5, 5), box(40, 0, 50, 5), line]
    with pytest.warns(fs.SegmentationWarning):
        labels = read([feature(shape) for shape in shapes])
    assert np.bincount(labels.data.ravel()).tolist() == [575, 4, 21]
    for note, word in zip(labels.notes, ["lines", "no pixel", "cut", "overlap"], strict=True):
        assert note.startswith("1 outline")
        assert word in note


def test_outlines_in_successive_slices_are_one_object(read):
    places = [(0, 0), (10, 0), (1, 1), (14, 1), (1, 2)]
    features = [feature(box(x, 0, x + 5, 5, plane={"z": z})) for x, z in places]
    labels = read(features, fs.Image(np.zeros((3, 20, 30)))).data
    assert labels[:, 0, [2, 14]].tolist() == [[1, 2], [1, 3], [1, 0]]


def test_an_object_that_was_copied_in_qupath_gets_its_own_number(read, written):
    (one,) = written(np.pad([[5]], ((0, 19), (0, 29))))
    labels = read([one, one | {"geometry": box(3, 0, 4, 1)}])
    assert labels.data[0, :4].tolist() == [5, 0, 0, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"EchoTime": 3}, "not GeoJSON"),
        (box(100, 100, 120, 120), "be in pixels"),
        (box(0, 0, 5, 5, plane={"z": 2}), "planes that the image lacks"),
        (box(0, 0, 5, float("nan")), "not a number"),
        ({"type": "Point", "coordinates": [1, 2]}, "only lines, points"),
        ({"type": "Polygon", "coordinates": [[1, 2]]}, "damaged"),
    ],
)
def test_what_cannot_be_labels_is_refused(read, content, message):
    with pytest.raises(fs.InputError, match=message):
        read(content)


def test_outlines_need_their_image_and_labels_need_whole_numbers(read, written):
    with pytest.raises(fs.InputError, match="`like`"):
        read([], like=None)
    with pytest.raises(fs.InputError, match="not labels"):
        written(np.full((5, 5), 0.5))


@pytest.mark.parametrize("n_cells", [0, 2])
@pytest.mark.parametrize("kind", ["auto", "classes"])
def test_a_working_region_is_no_object_however_few_it_holds(read, n_cells, kind):
    cells = [feature(box(2 + 5 * at, 2, 5 + 5 * at, 5)) for at in range(n_cells)]
    region = feature(box(0, 0, 20, 20), name="Region*")
    with pytest.warns(fs.SegmentationWarning, match="1 outline.s. that mark regions"):
        assert np.count_nonzero(read([region, *cells], kind=kind)) == 9 * n_cells
    assert np.count_nonzero(read([region], kind="mask")) == 400
