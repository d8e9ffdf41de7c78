"""Transcribes audio while it is still arriving."""
