import cv2
import threadpoolctl

from enface.core.threads import serial_libraries


def openblas_threads():
    pools = threadpoolctl.threadpool_info()
    return {pool["num_threads"] for pool in pools if pool["internal_api"] == "openblas"}


def test_libraries_get_one_thread_until_the_last_call_ends(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    monkeypatch.delenv("OPENCV_FOR_THREADS_NUM")
    with serial_libraries():  # loads them
        pass
    with threadpoolctl.threadpool_limits(3, "blas"):
        before = openblas_threads(), cv2.getNumThreads()
        with serial_libraries():
            with serial_libraries():
                pass
            assert (openblas_threads(), cv2.getNumThreads()) == ({1}, 1)
        assert (openblas_threads(), cv2.getNumThreads()) == before
        assert 3 in before[0]
