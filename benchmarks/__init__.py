"""Measurements. `report.py` writes the docs' figures, from `tables/`.

`peers/` runs other runtimes, `fitting/` makes the package's fitted weights, and `data/` has the
recordings. The other modules are for tuning and for checking a device.
"""
