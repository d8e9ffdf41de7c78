"""From samples to timed words. Start with `seam.py`, which is all that the pipeline sees of them.

`seq2seq/`, `transducer/` and `ctc/` are the three ways to decode, and the last two share
`framewise/`. `families/` has each architecture's network, and `loading/` finds one by its name.
"""
