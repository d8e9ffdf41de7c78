"""Who may use the server, and how much of it."""

from dataclasses import dataclass

from asr_runtime.errors import OptionError
from asr_runtime.support.validation import check_count, check_number


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    wyoming: int | None = None  # Its port.
    api_key: str | None = None
    allow_host: tuple[str, ...] = ()
    allow_origin: tuple[str, ...] = ()
    max_upload_mb: float = 500.0
    max_minutes: float = 240.0
    queue_size: int = 32
    max_streams: int = 4
    stall_seconds: float = 30.0
    idle_seconds: float = 600.0
    any_model: bool = False

    def __post_init__(self) -> None:
        check_number("--port", self.port, 0, 65_535)
        check_number("--wyoming", self.wyoming or 0, 0, 65_535)
        check_number("--max-upload-mb", self.max_upload_mb, 0.001, 1e6)
        check_number("--max-minutes", self.max_minutes, 0.01, 1e6)
        check_count("--queue-size", self.queue_size, 1000)
        check_count("--max-streams", self.max_streams, 1000)
        check_number("--stall-seconds", self.stall_seconds, 0.1, 1e6)
        check_number("--idle-seconds", self.idle_seconds, 0.1, 1e9)
        if self.api_key is not None and not self.api_key.strip():
            raise OptionError("the API key is empty; give one, or leave it out to need none")
