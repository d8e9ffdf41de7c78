"""Models that choose each token from a frame and the tokens before it: RNN-T and TDT."""
