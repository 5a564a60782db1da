"""Functions that show an array's memory in another shape, order or dtype."""
