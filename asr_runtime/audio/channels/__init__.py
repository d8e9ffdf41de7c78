"""Keeps each voice of several channels or tracks once, without its echo and crosstalk."""
