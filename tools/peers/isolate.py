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


def isolated(work: Callable[[], T], cpu_seconds: int | None = None, memory: int | None = None) -> T:
    """Return work(), within the limits given. Memory is in bytes."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        for kind, limit in (resource.RLIMIT_CPU, cpu_seconds), (resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0):
            if limit is not None:
                resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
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
        late = process.exitcode == -signal.SIGXCPU
        result = RowError("out of time" if late else f"crashed with status {process.exitcode}")
    process.join()
    if isinstance(result, RowError):
        raise result
    return result
