"""From samples and their voice activity to spans of speech."""
