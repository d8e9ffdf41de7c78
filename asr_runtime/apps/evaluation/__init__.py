"""Measures accuracy and speed on audio with known text."""
