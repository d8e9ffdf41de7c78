"""Fits the weights that the package holds, and judges its guards."""
