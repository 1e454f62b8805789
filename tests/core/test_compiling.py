import subprocess
import sys

SCRIPT = """
import pathlib, sys, time
import numpy as np
from enface.core.arrays import kernel

@kernel
def inner(values):
    return values.sum()

@kernel
def outer(values):
    return 2 * inner(values)

here = pathlib.Path(__file__).parent
(here / f"ready-{sys.argv[1]}").touch()
while len(list(here.glob("ready-*"))) < 2:
    time.sleep(0.01)
print(outer(np.ones(3)), len(outer.stats.cache_hits))
"""


def test_of_two_processes_that_want_a_kernel_one_compiles_and_one_loads_it(tmp_path):
    (script := tmp_path / "own.py").write_text(SCRIPT)
    both = [
        subprocess.Popen([sys.executable, script, name], stdout=subprocess.PIPE, text=True)
        for name in "ab"
    ]
    assert sorted(process.communicate()[0] for process in both) == ["6.0 0\n", "6.0 1\n"]
