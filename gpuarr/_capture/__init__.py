"""Capturing a function as a graph of tasks, and replaying it."""
