"""Encoder-decoder models: their search, and the graph contracts that it runs on."""
