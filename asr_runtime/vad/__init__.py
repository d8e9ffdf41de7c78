"""Voice activity detection: from mono samples to spans of speech."""
