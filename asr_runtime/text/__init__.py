"""What is known about writing: scripts, languages, number words and the alignment of words.

Start with `words.py`, whose timed words are what every model gives.
"""
