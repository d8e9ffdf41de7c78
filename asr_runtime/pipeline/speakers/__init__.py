"""Who spoke when: diarization, known voices, and the speaker of each word."""
