import itertools
import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from enface.core.processes import map_on_cores


def until_a_helper_has_worked(tmp_path, in_helper):
    """Each result. This process is slow until a helper has taken an item."""
    caller, sign = os.getpid(), tmp_path / "helped"

    def work(number):
        if os.getpid() != caller:
            sign.touch()
            in_helper()
        time.sleep(0 if sign.exists() else 0.05)
        return number, os.getpid()

    items = itertools.takewhile(lambda number: number < 20 or not sign.exists(), range(1200))
    return list(map_on_cores(work, items, cores=2))


def test_results_keep_their_order_whoever_makes_them(tmp_path):
    numbers, makers = zip(*until_a_helper_has_worked(tmp_path, lambda: None), strict=True)
    assert list(numbers) == list(range(len(numbers)))
    assert len(set(makers)) == 2


@pytest.mark.parametrize("mishap", [lambda: os._exit(1), lambda: 1 / 0])
def test_what_fails_in_a_helper_is_done_again(mishap, tmp_path):
    results = until_a_helper_has_worked(tmp_path, mishap)
    assert (tmp_path / "helped").exists()
    assert results == [(number, os.getpid()) for number in range(len(results))]


def test_errors_of_the_function_and_of_the_items_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_on_cores(lambda number: 1 / number, [1, 0], cores=2))
    with pytest.raises(ZeroDivisionError):
        list(map_on_cores(abs, (1 / number for number in [1, 0]), cores=2))


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, time\n"
        "from enface.core.processes import map_on_cores\n"
        "print('started')\n"
        "slow = lambda _: time.sleep(0.05) or os.getpid()\n"
        "print(any(pid != os.getpid() for pid in map_on_cores(slow, range(1200), cores=2)))\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\nTrue\n", "")


def test_a_data_loaders_worker_does_all_the_work_itself(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    monkeypatch.setattr("threading.Thread", None)
    assert list(map_on_cores(abs, [-1, -2], cores=4)) == [1, 2]
