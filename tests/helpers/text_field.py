"""A window with a text field, which prints its text as JSON at each change.

With FREEZE set, it takes that many seconds over a paste. With COPY, it first copies rich content.
"""

import json
import os
import sys
import time

if __name__ == "__main__":
    del sys.path[0]
    from PySide6.QtCore import QMimeData, Qt
    from PySide6.QtWidgets import QApplication, QPlainTextEdit

    class Field(QPlainTextEdit):
        def keyPressEvent(self, event):
            if event.key() == Qt.Key.Key_Insert:
                time.sleep(float(os.environ.get("FREEZE", 0)))
            super().keyPressEvent(event)

    application, field = QApplication([]), Field(windowTitle="field")
    field.textChanged.connect(lambda: print(json.dumps(field.toPlainText()), flush=True))
    field.show()
    if formats := json.loads(os.environ.get("COPY", "{}")):
        content = QMimeData()
        for name, data in formats.items():
            content.setData(name, bytes.fromhex(data))
        application.clipboard().setMimeData(content)
    application.exec()
