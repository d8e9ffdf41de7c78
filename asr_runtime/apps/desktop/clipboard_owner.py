"""The process that holds the clipboard for `QtClipboard`.

Qt needs a main thread of its own, and aborts where a library is missing. On X11 a clipboard also
ends with its owner, so this stays after the dictation has ended, until something else is copied.
A line of JSON asks it to offer a text or, with null, to restore. It answers "done" or "refused",
and says "read" whenever the offer is.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QMetaType, QMimeData, QObject, Signal
from PySide6.QtGui import QClipboard, QGuiApplication

IMAGE = "application/x-qt-image"
# X11 lists its own requests among the formats.
NO_CONTENT = {"TARGETS", "MULTIPLE", "TIMESTAMP", "SAVE_TARGETS", "DELETE", IMAGE}
# These ask clipboard histories to look away, which would keep the text on disk.
PRIVATE = {
    "x-kde-passwordManagerHint": b"secret",
    'application/x-qt-windows-mime;value="ExcludeClipboardContentFromMonitorProcessing"': b"1",
}


def tell(news: str) -> None:
    with suppress(OSError):
        os.write(1, f"{news}\n".encode())


class Offer(QMimeData):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.setText(text)
        for name, value in PRIVATE.items():
            self.setData(name, value)

    def retrieveData(self, format: str, kind: QMetaType | QMetaType.Type) -> Any:
        if format.startswith("text/plain"):
            tell("read")
        return super().retrieveData(format, kind)


def copy_of(content: QMimeData | None) -> QMimeData | None:
    """In every format, since the program that had it will no longer make them."""
    if content is None or not content.formats():
        return None
    copy = QMimeData()
    for format in content.formats():
        # A picture is offered in dozens of formats, and Qt can make them all from one.
        is_derived = format.startswith("image/") and format not in ("image/png", "image/svg+xml")
        if format not in NO_CONTENT and not (is_derived and content.hasImage()):
            copy.setData(format, content.data(format))
    if content.hasImage():
        copy.setImageData(content.imageData())
    return copy


class Owner(QObject):
    asked = Signal(str)
    ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._clipboard = QGuiApplication.clipboard()
        self._modes = [QClipboard.Mode.Clipboard]
        self._modes += [QClipboard.Mode.Selection] * self._clipboard.supportsSelection()
        self._saved: dict[QClipboard.Mode, QMimeData | None] = {}
        self._text = ""
        self.asked.connect(self._answer)
        self.ended.connect(self._end)

    def read_requests(self) -> None:
        for line in sys.stdin:
            self.asked.emit(line)
        self.ended.emit()

    def _answer(self, line: str) -> None:
        text = json.loads(line)
        for mode in self._modes:
            self._restore(mode) if text is None else self._offer(mode, text)
        self._text = text or ""
        is_set = text is None or sys.platform == "darwin" or self._clipboard.ownsClipboard()
        tell("done" if is_set else "refused")

    def _offer(self, mode: QClipboard.Mode, text: str) -> None:
        if not self._is_lent(mode):
            self._saved[mode] = copy_of(self._clipboard.mimeData(mode))
        self._clipboard.setMimeData(Offer(text), mode)

    def _restore(self, mode: QClipboard.Mode) -> None:
        if self._is_lent(mode):
            saved = self._saved[mode]
            self._clipboard.setMimeData(saved, mode) if saved else self._clipboard.clear(mode)
        self._saved.pop(mode, None)

    def _is_lent(self, mode: QClipboard.Mode) -> bool:
        """Windows has its own line ends."""
        return mode in self._saved and self._clipboard.text(mode).split() == self._text.split()

    def _end(self) -> None:
        self._clipboard.dataChanged.connect(self._quit_unless_needed)
        self._quit_unless_needed()

    def _quit_unless_needed(self) -> None:
        if not (self._clipboard.supportsSelection() and self._clipboard.ownsClipboard()):
            QGuiApplication.quit()


def main() -> int:
    os.environ.pop("QT_QPA_PLATFORM", None)  # Another would have a clipboard of its own.
    os.environ["QT_MAC_DISABLE_FOREGROUND_APPLICATION_TRANSFORM"] = "1"  # No icon in the Dock.
    QGuiApplication.setDesktopSettingsAware(False)  # It shows nothing, so it needs no theme.
    application = QGuiApplication([])
    owner = Owner()
    threading.Thread(target=owner.read_requests, daemon=True).start()
    tell("done")
    return application.exec()


if __name__ == "__main__":
    sys.exit(main())
