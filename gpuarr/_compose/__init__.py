"""What composed functions share: operands, outputs, axes and dtypes."""
