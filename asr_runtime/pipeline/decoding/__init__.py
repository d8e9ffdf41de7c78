"""One span to its words: its language, the guards and the fallbacks. Start at decoder.py."""
