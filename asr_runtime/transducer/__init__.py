"""Models that emit tokens frame by frame: RNN-T, TDT and CTC."""
