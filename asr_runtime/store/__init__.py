"""Finds models, downloads them, and keeps their built graphs."""
