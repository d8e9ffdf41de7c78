"""Dictation into any window and, in `meeting/`, the recording of meetings.

Start with `dictation.py`. Keys and the `dictate` command send `commands` to `push_to_talk`, whose
takes are transcribed as they are spoken, and `pasting` puts each text at the cursor.
"""
