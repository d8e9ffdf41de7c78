"""Where models come from and are kept: the catalogue, downloads, checkpoints, bundles, the cache.

Start with `catalogue.py` for the models that have names, and then `cache.py`.
"""
