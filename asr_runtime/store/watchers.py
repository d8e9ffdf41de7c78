"""Lets a program that draws its own progress show downloads too."""

from collections.abc import Callable

# Each is given a file's bytes so far and in all, on the thread that downloads it.
WATCHERS: list[Callable[[float, float], None]] = []
