import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs


def stack(names, n_channels=2):
    data = np.multiply.outer(np.arange(1, (len(names) or n_channels) + 1), np.tri(8)) * 10
    return fs.Image(data.astype(np.uint8), "CYX", channel_names=names)


@pytest.mark.parametrize(
    ("names", "suffixes"),
    [
        (["DAPI", "γH2AX"], ["_DAPI", "_γH2AX"]),
        (["DAPI"], ["_DAPI"]),
        (["Channel:0:0"], [""]),
        (["", "Alexa 488"], ["_c1", "_Alexa_488"]),
        (["Channel:0:0", "ch2", "Image [2]", "3", "488"], ["_c1", "_c2", "_c3", "_c4", "_488"]),
        (["GFP+", "gfp-", "GFP c1"], ["_GFP_c1_c1", "_gfp_c2", "_GFP_c1_c3"]),
        (['=SUM(A1),"x"\n', "+"], ["_SUM_A1_x", "_c2"]),
        (["c2", "c1"], ["_c1", "_c2"]),
    ],
)
def test_columns_go_by_the_channels_names(names, suffixes):
    table = fs.measure(np.tri(8), stack(names))
    for number, suffix in enumerate(suffixes, 1):
        assert table[f"mean_intensity{suffix}"][0] == 10 * number
        assert table[f"integrated_intensity{suffix}"][0] == 360 * number


@pytest.mark.parametrize(
    ("other", "columns"),
    [
        (["DNA", "GFP"], {"DNA": [10, 10], "GFP": [20, 20]}),
        (["GFP", "DNA"], {"DNA": [10, 20], "GFP": [20, 10]}),
        ([], {"c1": [10, 10], "c2": [20, 20]}),
        (["DNA", ""], {"DNA": [10, 10], "c2": [20, 20]}),
    ],
)
def test_a_folder_has_one_column_for_each_channel(tmp_path, other, columns):
    fs.write(tmp_path / "a.ome.tif", stack(["DNA", "GFP"]))
    fs.write(tmp_path / "b.ome.tif", stack(other))
    table = fs.run(tmp_path, fs.Otsu(), tmp_path / "out")
    means = table[table.label == 2].filter(like="mean_intensity_")
    assert means.rename(columns=lambda name: name[15:]).to_dict("list") == columns
    assert not table.isna().any(axis=None)
    assert pd.api.types.is_bool_dtype(table.touches_border)
