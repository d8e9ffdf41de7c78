"""What the tests share: audio, speech, models, a fake model, and real processes."""
