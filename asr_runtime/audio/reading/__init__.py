"""Decodes files, pipes and arrays into blocks of samples. Start with `inputs.py`."""
