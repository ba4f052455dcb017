import io
from collections.abc import Callable
from typing import Any


class CallbackReader(io.RawIOBase):
    """A stream that gets its bytes from a function. Wrap it in io.BufferedReader."""

    def __init__(self, read: Callable[[int], bytes], close: Callable[[], None] = lambda: None) -> None:
        self._read, self._close = read, close

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._close()
        super().close()
