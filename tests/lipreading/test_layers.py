import pytest
import torch
from torch.nn import functional

from enface.lipreading.layers import Convolution


@pytest.mark.parametrize(("inputs", "height"), [(4, 16), (8, 16), (13, 16), (16, 11)])
@pytest.mark.parametrize(("side", "stride"), [(1, 2), (3, 1), (3, 2), (7, 2)])
def test_values_and_gradients_match_a_plain_convolution_in_doubles(inputs, height, side, stride):
    torch.manual_seed(0)
    layer = Convolution(inputs, 2 * inputs, (side, side), stride=stride)
    x = torch.randn(40, height, 24, inputs).permute(0, 3, 1, 2).requires_grad_()
    filters = layer.weight.double().reshape(-1, side, side, inputs).permute(0, 3, 1, 2)
    expected = functional.conv2d(
        x.double().contiguous(), filters.contiguous(), stride=stride, padding=side // 2
    )
    actual = layer(x)
    torch.testing.assert_close(actual, expected.float(), atol=1e-4, rtol=1e-4)

    pull = torch.randn_like(actual)
    gradients = [torch.autograd.grad(y, (x, layer.weight), pull) for y in (actual, expected)]
    torch.testing.assert_close(*gradients, atol=5e-3, rtol=1e-3)
