"""Records both sides of a meeting, with captions, and transcribes it as it grows.

Start with `meeting.py`. Each side is captured by a process of its own (`sides`), since sound
libraries crash and hang with their devices. The `recorder`, another process, keeps them in step
(`clocks`) and writes the file (`flac`), so nothing that recognition does can cost sound.
"""
