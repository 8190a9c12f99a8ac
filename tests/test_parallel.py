import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import workbench as wb
from workbench import parallel
from workbench.design import blocks

N = 300_000


def data():
    x = np.random.default_rng(0).normal(size=(N, 3))
    return x, np.sin(x).sum(axis=1)


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    found = set()
    for threads in (1, 5):
        monkeypatch.setattr(parallel.pa, "cpu_count", lambda threads=threads: threads)
        found.add(wb.mle(wb.Spec(wb.basis.Polynomial(2)), data()).fit.w.tobytes())
    assert len(found) == 1


def test_a_users_function_runs_on_the_users_thread():
    threads = set()

    def sines(x):
        threads.add(threading.current_thread())
        return np.sin(x)

    wb.mle(wb.Spec(wb.basis.Linear() + wb.basis.Custom({"sin": sines})), data())
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("bad", [np.nan, 1e40])
def test_a_refusal_leaves_no_thread_and_no_limit_behind(bad):
    x, t = data()
    x[N // 2, 0] = bad  # one is refused by the reader, and the other by a thread
    with threadpool_limits(2, user_api="blas"):
        before = threadpool_info()
        with pytest.raises(wb.WorkbenchError, match=f"row {N // 2}") as held:
            wb.mle(wb.Spec(wb.basis.Polynomial(2)), (x, t))
        assert threadpool_info() == before, held
    assert not [each for each in threading.enumerate() if each.name.startswith("workbench")]


def test_dropped_rows_are_counted_once_however_the_rows_are_shared(monkeypatch):
    monkeypatch.setattr(blocks, "SHARE_VALUES", 1)
    x, t = data()
    t[::1000] = np.nan
    fit = wb.mle(wb.Spec(wb.basis.Linear(), missing="drop"), (x, t))
    assert (fit.n, fit.dropped) == (N - 300, 300)
