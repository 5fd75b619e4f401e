from concurrent.futures import ThreadPoolExecutor
from threading import Event

from threadpoolctl import threadpool_info, threadpool_limits

from condcov_report.threads import map_tasks, serial_blas


def blas_threads():
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


def test_the_limit_holds_until_the_last_thread_leaves():
    before, entered, left = blas_threads(), Event(), Event()

    def late():
        with serial_blas():
            entered.set()
            left.wait()
            return blas_threads()

    with ThreadPoolExecutor(1) as pool:
        with serial_blas():
            seen = pool.submit(late)
            entered.wait()
        left.set()
        assert seen.result() == {1}
        assert pool.submit(blas_threads).result() == before


def test_tasks_run_serial_and_the_users_limit_comes_back():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert map_tasks(lambda _: blas_threads(), range(8)) == [{1}] * 8
        assert blas_threads() == before


def test_another_thread_can_set_its_own_limit_afterwards():
    def limited():
        with threadpool_limits(2, "blas"):
            return blas_threads()

    with serial_blas():
        pass
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {2}
