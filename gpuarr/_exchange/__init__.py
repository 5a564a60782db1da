"""Working with NumPy, other GPU libraries, pickles and files."""
