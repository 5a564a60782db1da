"""New arrays: filled, converted, ranges and matrices."""
