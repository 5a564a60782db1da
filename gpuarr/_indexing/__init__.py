"""Indexing with arrays and masks, and the functions built on it."""
