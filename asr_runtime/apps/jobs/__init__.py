"""Folders of recordings: what is due, resuming, watching, and outputs that never lose work.

Start with `batch.py`. Nothing here prints: a caller is told through its `Observer`.
"""
