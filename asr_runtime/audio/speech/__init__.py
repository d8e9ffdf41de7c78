"""Detects speech, and cuts it into spans. Start with `segmenter.py`."""
