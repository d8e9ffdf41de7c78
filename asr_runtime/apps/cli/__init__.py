"""The `transcribe` and `asr-runtime` commands."""
