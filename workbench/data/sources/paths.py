"""Which files a path stands for, and what kind each is."""

import glob
import os
import re
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from workbench import runtime
from workbench.errors import WorkbenchError, nearest

_PARQUET = (".parquet", ".pq", ".parq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_KINDS = {b"PAR1": "parquet", b"ARROW1": "ipc", b"\xd0\xcf\x11\xe0": "workbook"}
# How files start that we do not read, and what does.
_FOREIGN = {
    rb"PK\x03\x04": ("a zip archive", "Unpack it first"),
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": ("a Stata file", "Load it with `pandas.read_stata`"),
    rb"\$FL[23]": ("an SPSS file", "Load it with `pandas.read_spss`"),
    rb"\0{12}\xc2\xea|HEADER RECORD\*": ("a SAS file", "Load it with `pandas.read_sas`"),
    rb"\x89HDF|CDF[\x01\x02]": ("an HDF5 or NetCDF file", "Load it with pandas or xarray"),
    rb"\x93NUMPY": ("a NumPy file", "Load it with `numpy.load`"),
    rb"SQLite format": ("a database", "Query it with `pandas.read_sql`"),
    rb"RD[XA]\d\n|X\n\0\0": ("an R file", "Write it from R with `write.csv`"),
    rb"\x80[\x02-\x05]": ("a pickle, which could run code", "Save the table as Parquet"),
    rb"\x1f\x8b|\xfd7zXZ|7z\xbc\xaf|Rar!": ("compressed", "Unpack it first"),
    rb"%PDF": ("a PDF", "Save the table as CSV"),
    rb"\s*(\[\s*)?\{\s*\"": ("JSON", "Load it with `pandas.read_json`"),
    rb"(?i)\s*<(\?xml|!doctype|html|table)": ("HTML or XML", "Load it with `pandas.read_html`"),
}


class Found(NamedTuple):
    """The files, the folder that their partitions are counted from, and those passed over."""

    paths: tuple[Path, ...]
    root: Path
    others: int = 0


def find_files(given: str | os.PathLike[str]) -> Found:
    """A file, the Parquet files of a folder, or the files that match a pattern."""
    name = os.path.expanduser(given)
    path = Path(name)
    if path.is_file():
        return Found((path,), path.parent)
    if path.is_dir():
        every = runtime.load("workbench.data.sources.parquet").files_in(path)
        paths = [p for p in every if p.suffix.lower() in _PARQUET or _start(p).startswith(b"PAR1")]
        if not paths:
            raise WorkbenchError(
                f"The folder {path} has no Parquet file. For others, give a pattern such "
                f"as {path / '*.csv'}."
            )
        return Found(tuple(paths), path, len(every) - len(paths))
    # Brackets around one character, or in a `Path`, are part of a name: `data[1].csv`.
    wild = r"[*?]|\[[^]]{2,}\]" if isinstance(given, str) else r"[*?]"
    matched = sorted(map(Path, glob.glob(name, recursive=True))) if re.search(wild, name) else []
    root = next(parent for parent in (*path.parents, Path()) if not glob.has_magic(str(parent)))
    every = [p for p in matched if p.is_file()]
    paths = [p for p in every if p.suffix.lower() not in _PARQUET or not _is_hidden(p, root, path)]
    if not paths:
        others = [other.name for other in path.parent.glob(f"*{glob.escape(path.suffix)}")]
        hint = nearest(path.name, others) if others else "Check the path."
        raise WorkbenchError(f"There is no file {name}. {hint}")
    return Found(tuple(paths), root, len(every) - len(paths))


def kind_of(path: Path) -> str:
    """By its first bytes, since programs write text under any name; or a refusal by its format."""
    start = _start(path)
    suffix = path.suffix.lower()
    for magic, kind in _KINDS.items():
        if start.startswith(magic) and (kind != "parquet" or not start[4:5].isalnum()):
            return kind
    if suffix in _PARQUET:
        return "parquet"
    if suffix in _WORKBOOKS and (suffix != ".xls" or start.startswith(b"PK")):
        return "workbook"
    for magic, (what, advice) in _FOREIGN.items():
        if re.match(magic, start):
            raise WorkbenchError(f"{path} is {what}, which is not read here. {advice}.")
    if len(re.findall(rb"[\x01-\x08\x0e-\x1a]", start)) > 8 and start[:2] not in (
        b"\xff\xfe",
        b"\xfe\xff",
    ):
        raise WorkbenchError(
            f"{path} is binary, in a format that is not read here. Save it as CSV or Parquet."
        )
    return "text"


def _start(path: Path) -> bytes:
    with pa.input_stream(path) as stream:  # which unpacks `.gz` and `.bz2`
        return bytes(stream.read(256))


def _is_hidden(file: Path, root: Path, pattern: Path) -> bool:
    """Whether a wildcard reached into a folder such as `_temporary/`."""
    return any(
        part[0] == "_" and part not in pattern.parts for part in file.relative_to(root).parts[:-1]
    )
