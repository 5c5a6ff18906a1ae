"""What the columns of a table of measurements mean, for their tooltips."""

from collections.abc import Iterable

_BY_START = {
    "frame": "The time point, from 0.",
    "label": "The object's or class's number in the layer.",
    "class_name": "As you have named the class.",
    "count": "The number of its pixels.",
    "area": "Its pixels times the area of one.",
    "volume_ml": "Its volume in millilitres.",
    "volume": "Its voxels times the volume of one.",
    "centroid": "Where its centre lies, from the centre of the first pixel.",
    "equivalent_diameter": "The diameter of a disc or ball of the same size.",
    "major_axis_length": "The length of the ellipse or ellipsoid that fits it.",
    "minor_axis_length": "The width of the ellipse or ellipsoid that fits it.",
    "eccentricity": "0 if it is round, and near 1 if it is long and thin.",
    "perimeter": "The length of its outline, that of holes included.",
    "surface_area": "The area of its surface, that of holes included.",
    "solidity": "Its share of its convex hull: 1 without dents or holes.",
    "touches_border": "Whether it reaches the image's border, and so may be cut off.",
    "mean_intensity": "The mean of its pixels in this channel.",
    "std_intensity": "The standard deviation of its pixels in this channel.",
    "min_intensity": "Its lowest pixel in this channel.",
    "max_intensity": "Its highest pixel in this channel.",
    "integrated_intensity": "The sum of its pixels in this channel.",
    "mean_uncertainty": "How unsure the method is of its pixels, from 0 to 1.",
    "parent": "The parent that it overlaps most, or 0 for none.",
    "n_children": "How many of the labels lie in this parent.",
    "children_integrated_intensity": "The sum of its children's pixels in this channel.",
}


def help_for(columns: Iterable[str]) -> dict[str, str]:
    """Explain each column by how it starts, since its end may name an axis or a channel."""
    return {
        column: next((text for start, text in _BY_START.items() if column.startswith(start)), "")
        for column in columns
    }
