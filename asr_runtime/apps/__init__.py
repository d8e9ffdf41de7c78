"""The doors to the Transcriber, none of which reaches past it.

Start with `cli/transcribe.py` for the command, `jobs/batch.py` for what it does with folders of
recordings, or `server/app.py` for the server.
"""
