"""Live text on a terminal: finals stay, and the current utterance is redrawn below them."""

import math
import sys
from typing import TextIO, cast

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from asr_runtime.apps.cli.replacements import caption
from asr_runtime.apps.cli.shell import MessageStream
from asr_runtime.pipeline.live.listener import Listener
from asr_runtime.pipeline.live.stream import Event
from asr_runtime.transcript import Partial
from asr_runtime.transcript.writers.text import one_line

METER_CELLS = 12
METER_RANGE = 60  # Decibels.
REDRAWS_PER_SECOND = 8


class Captions:
    """Where standard output is not the terminal, only the meter and the partial are drawn."""

    def __init__(self, listener: Listener, *, keeps_finals: bool) -> None:
        self._listener = listener
        self._keeps_finals = keeps_finals
        self._current: dict[int | None, Text] = {}  # By channel.
        self.display = Live(
            self,
            console=Console(file=cast(TextIO, MessageStream(sys.stderr))),
            transient=True,
            refresh_per_second=REDRAWS_PER_SECOND,
            redirect_stdout=sys.stdout.isatty(),
        )

    def show(self, event: Event) -> None:
        if isinstance(event, Partial):
            text = Text.assemble(one_line(event.stable), (one_line(event.tentative), "dim"))
            self._current = self._current | {event.channel: text}
        else:
            self._current = {}  # Another channel's comes again with its next word.
            if event.text and self._keeps_finals:
                self.display.console.print(Text(caption(event)))
        self.display.refresh()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if current := Text("\n").join(filter(None, self._current.values())):
            # What has scrolled off the top could not be drawn over.
            yield from current.wrap(console, options.max_width)[-max(console.height - 2, 1) :]
        decibels = 20 * math.log10(max(self._listener.level, 1e-9))
        lit = min(max(round(METER_CELLS * (1 + decibels / METER_RANGE)), 0), METER_CELLS)
        yield Text.assemble(
            ("\u2588" * lit, "green"),
            ("\u00b7" * (METER_CELLS - lit), "dim"),
            (f" Listening to {self._listener.name}; Ctrl-C stops", "cyan"),
            no_wrap=True,
            overflow="ellipsis",
        )
