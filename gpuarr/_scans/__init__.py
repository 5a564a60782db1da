"""Running totals, and other folds that keep every step."""
