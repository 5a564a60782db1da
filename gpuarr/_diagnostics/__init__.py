"""Timing, profiles, IPython, and the commands `info` and `demo`."""
