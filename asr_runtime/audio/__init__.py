"""From any input to spans of speech at 16 kHz.

`reading/` decodes it, `channels/` keeps every voice of its channels once, and `speech/` cuts it
at pauses. Start with `source.py`, whose blocks they share, and then `reading/inputs.py`.
"""
