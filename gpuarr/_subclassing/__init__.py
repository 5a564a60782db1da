"""Calls that are given instances of ndarray's subclasses: their hooks, and their results' class."""
