"""One small patient, stored in several ways."""

import nibabel
import numpy as np
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform
from scipy.spatial.transform import Rotation

SHAPE = (24, 20, 10)  # towards the right, the front and the head
LIVER = np.s_[16:21, 12:17, 2:6]
AFFINE = np.array([[2, 0, 0, -30], [0, 1.5, 0, 7], [0, 0, 3, 100], [0, 0, 0, 1]])
ORDERS = ["RAS", "LPS", "LAI", "PIL", "SRA"]


def organs():
    labels = np.zeros(SHAPE, np.uint8)
    labels[LIVER], labels[3:7, 3:7, 6:9] = 1, 2
    return labels


def ct():
    values = np.choose(organs(), [0, 90, 140]) + np.random.default_rng(0).integers(-9, 10, SHAPE)
    values[:, :2] = -1000
    return values.astype(np.int16)


def save(path, values, order="RAS", tilt=0, affine=AFFINE):
    """Write a NIfTI file whose axes run towards these letters, tilted by some degrees."""
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xy", [tilt, tilt / 2], degrees=True).as_matrix()
    upright = nibabel.Nifti1Image(values, turn @ affine)
    change = ornt_transform(io_orientation(affine), axcodes2ornt(order))
    upright.as_reoriented(change).to_filename(path)
    return path
