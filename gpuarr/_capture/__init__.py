"""Capturing a function as a graph of tasks, and replaying it."""

from gpuarr._capture._graph import Graph, capture

__all__ = ["Graph", "capture"]
