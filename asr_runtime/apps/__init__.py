"""The doors to the Transcriber, none of which reaches past it.

Start with `cli/transcribe.py` for the command, or `server/app.py` for the server.
"""
