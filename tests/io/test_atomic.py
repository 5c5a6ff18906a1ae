import pytest

from napari_fuzzyseg.io.atomic import replacing, write_text


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(tmp_path / "a.txt", "old")

    def write_half():
        with replacing(tmp_path / "a.txt") as partial:
            partial.write_text("ne")
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("old", "new"):
        with replacing(tmp_path / "a.ome.zarr") as partial:
            assert partial.name.endswith(".ome.zarr")
            (partial / name).mkdir(parents=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.ome.zarr", "new"]
