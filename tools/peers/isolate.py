"""Runs a function in a process of its own, so that a crash or a runaway costs only that function."""

import multiprocessing
import resource
import signal
import traceback
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class RowError(Exception):
    """A side gave no answer, or the answers disagree."""


def isolated(work: Callable[[], T], seconds: int = 0, memory: int | None = None) -> T:
    """Return work(), within any limits given on wall time and on bytes of memory."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        signal.alarm(seconds)  # A limit on CPU time would coarsen the CPU clock to ticks.
        if memory is not None:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        try:
            sender.send(work())
        except RowError as error:
            sender.send(error)
        except Exception as error:  # noqa: BLE001 - the peers raise types of their own
            if memory is None:
                traceback.print_exc()
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            sender.send(RowError("out of memory" if "bad_alloc" in cause or "MemoryError" in cause else cause))

    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        result: T | RowError = receiver.recv()
    except EOFError:
        process.join()
        late = process.exitcode == -signal.SIGALRM
        result = RowError("out of time" if late else f"crashed with status {process.exitcode}")
    process.join()
    if isinstance(result, RowError):
        raise result
    return result
