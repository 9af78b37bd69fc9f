"""Reads and writes a molecule, and meets the error that mctc-lib's README shows."""

import tempfile
from pathlib import Path

import numpy as np
from mctc import mctc_io, mctc_io_convert

with tempfile.TemporaryDirectory() as folder:
    xyz, coord = Path(folder, "water.xyz"), Path(folder, "water.coord")
    xyz.write_text("3\nwater\nO 0 0 0\nH 0.96 0 0\nH -0.24 0.93 0\n")
    molecule, error = mctc_io.read_structure(xyz)
    assert error is None and (molecule.nat, molecule.nid, molecule.comment) == (3, 2, "water")
    assert molecule.num.tolist() == [8, 1] and np.isclose(molecule.xyz[0, 1] * mctc_io_convert.autoaa, 0.96)
    assert mctc_io.write_structure(molecule, coord) is None
    assert np.allclose(mctc_io.read_structure(coord)[0].xyz, molecule.xyz)
    xyz.write_text("-3\n")
    assert "Impossible number of atoms provided" in mctc_io.read_structure(xyz).error.message
