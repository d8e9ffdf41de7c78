"""Files only: the catalogue, hub downloads, checkpoints, bundles and the cache."""
