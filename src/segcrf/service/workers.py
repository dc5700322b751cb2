"""Processes that answer requests.

Parsing, cutting and writing JSON each hold Python's lock for as long as one call lasts, which grows with the text. On a
thread they would stop the event loop, and so `/health`.
"""

import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Generic

from segcrf.support.worker import Result, Worker, WorkerLostError

# A terminal or systemd signals every process, but requests must be finished.
_IGNORED = signal.SIGINT, signal.SIGTERM


class Workers(Generic[Result]):
    """Calls a function in `count` processes, in order of arrival. One that ends is replaced, and fails only its call.

    Make them before any socket is opened, or a forked worker would keep it open. Close them, since they ignore SIGTERM.
    """

    def __init__(self, function: Callable[..., Result], count: int, may_fork: bool) -> None:
        self._function, self.count = function, count
        self._workers = [Worker(function, may_fork, _IGNORED) for _ in range(count)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for index in range(count):
            self._idle.put(index)
        self._callers = ThreadPoolExecutor(count, "segcrf-caller")

    def submit(self, *arguments: object) -> Future[Result]:
        return self._callers.submit(self._call, arguments)

    def close(self) -> None:
        """Finish the calls in hand, and end the workers."""
        self._callers.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.end()

    def _call(self, arguments: tuple[object, ...]) -> Result:
        index = self._idle.get()
        try:
            if not self._workers[index].process.is_alive():
                self._workers[index].end()
                self._workers[index] = Worker(self._function, False, _IGNORED)  # By now there are sockets and threads.
            return self._workers[index].ask(*arguments)
        except WorkerLostError:
            self._workers[index].end()
            raise
        finally:
            self._idle.put(index)
