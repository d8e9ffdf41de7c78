"""From any input to spans of speech: mono float samples at 16 kHz."""
