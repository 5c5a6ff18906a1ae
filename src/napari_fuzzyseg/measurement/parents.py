"""Which object lies in which, and what each parent holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.measurement.channel_columns import INTEGRATED

PARENT = "parent"


def key_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that together name an object."""
    return ["frame", "label"] if "frame" in table else ["label"]


def overlaps_of(labels: Array, parents: Array) -> pd.DataFrame:
    """Return the pixels that labels share with parents, as a row for each run of them."""
    is_shared = (labels != 0) & (parents != 0)
    pairs = np.stack([labels[is_shared].astype(np.int64), parents[is_shared].astype(np.int64)])
    starts = np.flatnonzero(np.diff(pairs, prepend=0).any(axis=0))
    lengths = np.diff(starts, append=pairs.shape[1])
    runs = pd.DataFrame({"label": pairs[0, starts], PARENT: pairs[1, starts], "count": lengths})
    return runs.groupby(["label", PARENT], as_index=False).sum()


def with_parents(table: pd.DataFrame, overlaps: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Add the parent with which each object shares most pixels. Of equals, the lowest number."""
    keys = key_columns(table)
    shared = pd.concat(overlaps).groupby([*keys, PARENT], as_index=False).sum()
    largest = shared.sort_values("count", ascending=False, kind="stable").drop_duplicates(keys)
    parents = table[keys].merge(largest, "left", keys)[PARENT].fillna(0).to_numpy(np.int64)
    return _in_front(table, pd.DataFrame({PARENT: parents}))


def with_children(
    parents: pd.DataFrame, children: pd.DataFrame, name: str = "children"
) -> pd.DataFrame:
    """Add the number and total signal of each parent's children, from a table with `parent`.

    The columns are `n_children` and `children_integrated_intensity`, or else go by `name`.
    """
    keys = key_columns(parents)
    signals = {c: f"{name}_{c}" for c in children.columns if c.startswith(INTEGRATED)}
    each = children[keys[:-1]].assign(label=children[PARENT], **{f"n_{name}": 1})
    each = each.join(children[list(signals)].rename(columns=signals))
    totals = each.groupby(keys).sum().reindex(parents.set_index(keys).index, fill_value=0)
    return _in_front(parents, totals)


def _in_front(table: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    """Put columns between a table's labels and its measurements, in place of any namesakes."""
    joined = table.drop(columns=columns.columns, errors="ignore")
    for name in columns.columns:
        joined.insert(list(joined.columns).index("count"), name, columns[name].to_numpy())
    return joined
