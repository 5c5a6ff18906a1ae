"""Pixels for test files, and files in layouts that no installed library writes."""

import json
import struct

import numpy as np
import tifffile

PALETTE = np.array([[0, 0, 0], [250, 10, 10], [10, 10, 250]], np.uint8)


def values(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def indices():
    return values(20, 30, dtype=np.uint8) % 3


def write_micro_manager(path, planes, summary, plane_metadata):
    """Write {(channel, slice, frame, position): uint8 plane} as a Micro-Manager stack."""

    def even(entries):
        text = json.dumps(entries).encode()
        return text + b" " * (len(text) % 2)

    heading, note = even({"MicroManagerVersion": "2.0", **summary}), even(plane_metadata) + b"\0\0"
    first, pages, index = 40 + len(heading), bytearray(), bytearray()
    for count, (key, plane) in enumerate(planes.items(), 1):
        start = first + len(pages)
        after_pixels, (height, width) = start + 162 + plane.size, plane.shape
        numbers = {256: width, 257: height, 258: 8, 259: 1, 262: 1, 273: start + 162, 277: 1}
        numbers |= {278: height, 279: plane.size, 296: 3}
        tags = [(code, 4, 1, value) for code, value in numbers.items()]
        tags += [(282, 5, 1, after_pixels), (283, 5, 1, after_pixels)]
        tags += [(51123, 2, len(note), after_pixels + 8)]
        pages += struct.pack("<H", 13) + b"".join(struct.pack("<HHII", *t) for t in sorted(tags))
        pages += struct.pack("<I", (after_pixels + 8 + len(note)) * (count < len(planes)))
        pages += plane.tobytes() + struct.pack("<II", 10000, 1) + note
        index += struct.pack("<5I", *key, start)
    marks = (first, 54773648, first + len(pages), 483765892, 0, 99384722, 0, 2355492, len(heading))
    index = struct.pack("<II", 3453623, len(planes)) + index + bytes(64)
    path.write_bytes(b"II*\0" + struct.pack("<9I", *marks) + heading + pages + index)


def write_lsm(path, stack, **fields):
    """Write a PTZCYX array as Zeiss does: a thumbnail follows each page of all channels."""
    info = np.zeros((), np.dtype(tifffile.TIFF.CZ_LSMINFO))
    lengths = zip(("P", "Time", "Z", "Channels", "Y", "X"), stack.shape, strict=True)
    fields |= {f"Dimension{name}": length for name, length in lengths}
    fields |= {"MagicNumber": 67127628, "StructureSize": info.nbytes, "ScanType": 6}
    for name, value in fields.items():
        info[next(known for known in info.dtype.names if known.startswith(name))] = value
    tags = [(34412, 1, info.nbytes, info.tobytes(), False)]
    planar = {"planarconfig": "separate", "photometric": "rgb", "metadata": None}
    with tifffile.TiffWriter(path) as writer:
        for number, page in enumerate(stack.reshape(-1, *stack.shape[-3:])):
            writer.write(page, extratags=tags * (number == 0), **planar)
            writer.write(np.zeros((3, 4, 4), np.uint8), subfiletype=1, **planar)


def write_stk(path, plane, size, unit, is_calibrated):
    """Write a MetaMorph plane, whose first tag points into the file for its calibration."""
    name = unit.encode() + b"\0"
    tail = struct.pack("<III", round(size * 1000), 1000, len(name)) + name
    start = 4096 + plane.nbytes
    entries = (3, is_calibrated, 4, start, 5, start, 6, start + 8)
    tifffile.imwrite(path, plane, metadata=None, extratags=[(33628, 4, 8, entries, False)])
    with tifffile.TiffFile(path) as tiff:
        count_at = tiff.pages.first.tags[33628].offset + 4
    content = bytearray(path.read_bytes().ljust(start, b"\0") + tail)
    content[count_at : count_at + 4] = struct.pack("<I", 4)  # it counts pairs
    path.write_bytes(content)


def write_ome_set(folder, images, companion=False):
    """Write {image name: {file name: plane}} with a channel per file, and one XML for all."""
    described = ""
    for name, planes in images.items():
        data = "".join(
            f'<TiffData FirstC="{c}" IFD="0"><UUID FileName="{file}">{file}</UUID></TiffData>'
            for c, file in enumerate(planes)
        )
        described += (
            f'<Image Name="{name}"><Pixels DimensionOrder="XYCZT" SizeX="30" SizeY="20" SizeZ="1" '
            f'SizeT="1" SizeC="{len(planes)}" PhysicalSizeX="{len(name)}">{data}</Pixels></Image>'
        )
    root = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{}">{}</OME>'
    if companion:
        (folder / "set.companion.ome").write_text(root.format("set", described))
        described = '<BinaryOnly MetadataFile="set.companion.ome" UUID="set"/>'
    for planes in images.values():
        for file, plane in planes.items():
            xml = '<?xml version="1.0"?>' + root.format(file, described)
            tifffile.imwrite(folder / file, plane, description=xml, metadata=None)
