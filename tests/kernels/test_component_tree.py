from itertools import product

import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_fuzzyseg.kernels import component_tree as trees


@pytest.mark.parametrize("shape", [(30, 40), (6, 12, 14)])
def test_each_node_is_a_component_of_a_threshold(shape):
    rng = np.random.default_rng(0)
    image = ndi.gaussian_filter(rng.normal(size=shape), 1.5).astype(np.float32)
    edge, valid = rng.random(shape, np.float32), rng.random(shape) < 0.95
    tree = trees.component_tree(image, edge, valid, least=3)
    assert len(tree.parent) > 30
    masks = []
    for level, totals in zip(tree.level, tree.totals, strict=True):
        pieces = ndi.label(valid & (image * np.sign(level) >= abs(level)))[0]
        masks.append(mask := pieces == pieces[image == level])
        outline = edges = cut = 0
        for axis, step in product(range(len(shape)), (1, -1)):
            inside, counts, values = (np.pad(each, 1) for each in (mask, valid, edge))
            leaving = inside & ~np.roll(inside, step, axis)
            open_faces = leaving & np.roll(counts, step, axis)
            outline, cut = outline + open_faces.sum(), cut + (leaving & ~open_faces).sum()
            edges += (values + np.roll(values, step, axis))[open_faces].sum() / 2
        assert totals[0] == mask.sum() >= 3
        assert totals[3] == (np.nonzero(mask)[-1] + 1).sum()
        expected = [np.abs(image[mask] - level).sum(), outline, edges, cut]
        assert totals[trees.EXCESS :] == pytest.approx(expected, abs=1e-3)
    for node, parent in enumerate(tree.parent):
        holders = [n for n, mask in enumerate(masks) if n != node and mask[masks[node]].all()]
        assert parent == min(holders, default=-1)


def test_the_best_nodes_by_hand():
    parent = np.array([2, 2, 4, 4, -1])
    for score, expected in [
        ([2, 2, 3, 1, 4], [0, 1, 3]),
        ([1, 1, 3, 0, 2], [2]),
        ([1, 1, 1, 1, 4], [4]),
    ]:
        assert np.flatnonzero(trees.best_nodes(parent, np.array(score, float))).tolist() == expected
