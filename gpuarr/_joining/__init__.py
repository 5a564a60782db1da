"""Concatenating, stacking, splitting and tiling, and the grids that are stacked."""
