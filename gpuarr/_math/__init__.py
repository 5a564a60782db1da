"""Rounding, comparing, differences, interpolation, polynomials and signals."""
