"""The parts of `CellsFromNuclei`."""
