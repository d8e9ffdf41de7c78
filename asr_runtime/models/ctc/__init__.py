"""Models whose encoder scores the tokens at each frame by itself (Graves et al., 2006)."""
