"""Time and peak memory of `compare` on Parquet files of growing size."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import peers
from benchmarks.timing import heading, python, row, shown

# The peak comes from /proc, because `getrusage` would report the parent's if that is higher.
_PROGRAM = """
import re, sys, time, workbench as wb
wb.compare(wb.Spec("t ~ x"), wb.datasets.sinusoid())
start = time.perf_counter()
result = wb.compare(wb.Spec("t ~ scale(x0) + . - x0"), sys.argv[1])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - start, peak, result.verdict.outcome)
"""


def scale() -> None:
    heading("Parquet rows, 12 weights", "Time", "Per million rows", "Peak memory", "Verdict")
    x, t = peers.problem(10**6, 10)
    columns = {f"x{j}": x[:, j] for j in range(9)} | {"g": np.resize(["a", "b", "c"], len(t))}
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.parquet"
        for millions in (2, 20):
            with pq.ParquetWriter(path, pa.table(columns | {"t": t}).schema) as writer:
                for _ in range(millions):
                    writer.write_table(pa.table(columns | {"t": t + rng.normal(size=len(t))}))
            time, peak, outcome = python("-c", _PROGRAM, str(path)).split()
            cells = shown(float(time)), shown(float(time) / millions), f"{int(peak) / 1024:.0f} MB"
            row(f"{millions * 10**6:,}", *cells, outcome)
