"""Random array programs: `generator` writes them, and `interpreter` holds them against NumPy."""
