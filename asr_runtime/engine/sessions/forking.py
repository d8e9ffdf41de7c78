"""A forked child inherits the parent's objects, but none of its threads."""

import ctypes
import os
import weakref

_threaded: weakref.WeakSet[object] = weakref.WeakSet()


def keep_in_children(session: object) -> None:
    """Its destructor would wait for ever for its threads, so no child runs it, even at exit."""
    _threaded.add(session)


def _keep() -> None:
    for session in _threaded:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(after_in_child=_keep)
