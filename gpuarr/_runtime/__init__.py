"""Devices, NVIDIA's libraries, memory, waiting and warnings."""
