import pytest
import torch


@pytest.fixture(scope="package", autouse=True)
def _one_thread():
    """The test networks are too small to gain from more."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
