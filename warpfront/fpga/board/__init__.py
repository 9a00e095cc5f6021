"""The chip on a board: the ULX3S-85F, and a simulation of the same design."""
