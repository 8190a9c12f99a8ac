"""A Dask DataFrame, reduced where its partitions lie."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from typing import Any

import dask

from workbench.data.source import Merge, RawColumns, Source, fold
from workbench.data.sources.memory import InMemory, from_table

_FAN_IN = 8


class Partitions(Source):
    """Only the merged results travel, never the rows."""

    local = False
    gather_limit = 0

    def __init__(self, frame: Any) -> None:
        # Renaming the frame's columns would stop Dask from reading only those that are needed.
        self._frame = frame
        self.columns = tuple(map(str, frame.columns))

    def count(self) -> int:
        return len(self._frame)

    def chunks(self, names: Sequence[str], plain: Sequence[str] = ()) -> Iterator[RawColumns]:
        for number, partition in enumerate(self._delayed(names)):
            yield from _table(partition.compute(), number).chunks(names)

    def first(self, names: Sequence[str]) -> RawColumns | None:
        for number, partition in enumerate(self._delayed(names)):
            if raw := dask.delayed(_first)(partition, number, names).compute():
                return raw  # type: ignore[no-any-return]
        return None

    def reduce[T](
        self, names: Sequence[str], function: Callable[[RawColumns], T | None], merge: Merge[T]
    ) -> T | None:
        task = dask.delayed(partial(_reduce, names=names, function=function, merge=merge))
        join = dask.delayed(partial(fold, merge=merge))
        parts = [task(partition, i) for i, partition in enumerate(self._delayed(names))]
        while len(parts) > 1:
            parts = [join(list(group)) for group in batched(parts, _FAN_IN)]
        result: T | None = parts[0].compute()
        return result

    def _delayed(self, names: Sequence[str]) -> Any:
        columns = list(dict.fromkeys(map(self.find, names))) or list(self.columns[:1])
        own = [self._frame.columns[self.columns.index(name)] for name in columns]
        return self._frame[own].to_delayed()


def _table(partition: Any, number: int) -> InMemory:
    return from_table(partition, f"partition {number}")


def _first(partition: Any, number: int, names: Sequence[str]) -> RawColumns | None:
    return _table(partition.head(1000), number).first(names)


def _reduce(partition: Any, number: int, names: Sequence[str], function: Any, merge: Any) -> Any:
    return _table(partition, number).reduce(names, function, merge)
