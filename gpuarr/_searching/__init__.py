"""Searching sorted arrays, and arrays as sets."""
