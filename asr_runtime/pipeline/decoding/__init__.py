"""One span to its words: heard once, and its doubts heard again. Start at ensemble.py."""
