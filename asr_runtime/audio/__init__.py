"""From any input to mono float samples at 16 kHz."""
