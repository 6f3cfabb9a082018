"""Settings of the whole process that specc must change for a while, and leave as it found them."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from threading import Lock


class shared_by_threads(ContextDecorator):
    """Makes one `with` block, or decorator, of a change that several threads may need at once.

    The first to enter makes the change, and the last to leave undoes it. If each did both, one would undo it while
    another still needs it, and that one would then put it back for good.
    """

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change, self._undo = change, ExitStack()
        self._lock, self._users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


# Libraries save the filters and put them back, so a thread may put back what another had changed for a moment.
same_warning_filters = shared_by_threads(warnings.catch_warnings)


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
