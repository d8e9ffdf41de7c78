"""From inputs to transcripts. Start with `transcriber.py`, the one wiring.

`running/` has the threads, `decoding/` takes a span through the models, and `assembly/` makes
segments of its words. `live/` does the same for audio that has no end yet.
"""
