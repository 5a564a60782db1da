"""Padding. It stands apart from joining because some of its modes are statistics."""
