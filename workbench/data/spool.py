"""Checked rows, kept from the first pass for the later ones."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from workbench.data.checked import CheckedColumns


class Spool:
    """Chunks in memory up to a number of rows, and the rest in a file that has no name.

    Nobody else can open that file, so what is unpickled is what was pickled here.
    """

    def __init__(self, in_memory: float, on_disk: bool) -> None:
        self._room = in_memory
        self._on_disk = on_disk
        self._held: list[CheckedColumns] = []
        self._file: IO[bytes] | None = None
        self._places: list[int] = []
        self.is_whole = True

    def add(self, checked: CheckedColumns) -> None:
        self._room -= len(checked)
        if self._room >= 0:
            self._held.append(checked)
        elif self.is_whole:
            self.is_whole = False
            if self._on_disk:
                with suppress(OSError):  # with no room there, each pass reads the source again
                    self._write(checked)
                    self.is_whole = True
        if not self.is_whole:
            self._held.clear()

    def _write(self, checked: CheckedColumns) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, _discard, self._file)
        self._places.append(self._file.tell())
        pickle.dump(checked, self._file, pickle.HIGHEST_PROTOCOL)
        self._file.flush()

    def __iter__(self) -> Iterator[CheckedColumns]:
        yield from self._held
        for place in self._places:
            assert self._file is not None
            self._file.seek(place)
            yield pickle.load(self._file)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing writes again what a full disk refused
        file.close()
