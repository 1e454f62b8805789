"""Published checkpoints, against plain 3D, 2D and 1D convolutions under the published names."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from torch.nn import functional

from enface import InputError, UsageError
from enface.lipreading import lipread_mouths, load_reader, mouth_features


class Reference:
    """The published network. It makes up each weight, of the published shape, as it needs it."""

    def __init__(self, activation):
        self.state, self._activation = {}, activation
        self._generator = torch.Generator().manual_seed(0)

    def draw(self, name, *shape, around=0.0):
        spread = np.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.1
        self.state[name] = around + spread * torch.randn(shape, generator=self._generator)
        return self.state[name]

    def convolve(self, x, name, outputs, kernel, *, bias=False, **options):
        weight = self.draw(f"{name}.weight", outputs, x.shape[1], *kernel)
        offset = self.draw(f"{name}.bias", outputs) if bias else None
        return getattr(functional, f"conv{len(kernel)}d")(x, weight, offset, **options)

    def norm(self, x, name):
        self.state[f"{name}.num_batches_tracked"] = torch.tensor(1)
        parts = {"running_mean": 0, "running_var": 1, "weight": 1, "bias": 0}
        values = [self.draw(f"{name}.{k}", x.shape[1], around=v) for k, v in parts.items()]
        # As in training, the normalization records what it is given.
        functional.batch_norm(x, *values, training=True, momentum=0.99)
        return functional.batch_norm(x, *values)

    def activate(self, x, name):
        if self._activation == "swish":
            return x * x.sigmoid()
        if self._activation == "relu":
            return x.relu()
        return functional.prelu(x, self.draw(f"{name}.weight", x.shape[1], around=0.25))

    def trunk(self, clip):
        x = self.convolve(clip, "frontend3D.0", 64, (5, 7, 7), stride=(1, 2, 2), padding=(2, 3, 3))
        x = self.activate(self.norm(x, "frontend3D.1"), "frontend3D.2")
        x = functional.max_pool3d(x, (1, 3, 3), (1, 2, 2), (0, 1, 1))[0].transpose(0, 1)
        for layer, block in np.ndindex(4, 2):
            name, size = f"trunk.layer{layer + 1}.{block}", 64 << layer
            stride = 2 if layer and not block else 1
            y = self.convolve(x, f"{name}.conv1", size, (3, 3), stride=stride, padding=1)
            y = self.activate(self.norm(y, f"{name}.bn1"), f"{name}.relu1")
            y = self.norm(self.convolve(y, f"{name}.conv2", size, (3, 3), padding=1), f"{name}.bn2")
            if stride == 2:
                x = self.convolve(x, f"{name}.downsample.0", size, (1, 1), stride=2)
                x = self.norm(x, f"{name}.downsample.1")
            x = self.activate(x + y, f"{name}.relu2")
        return x.mean(dim=(2, 3))

    def branch(self, x, name, kernel, dilation):
        padding = (kernel - 1) * dilation
        options = {"padding": padding, "dilation": dilation, "bias": True}
        x = self.norm(
            self.convolve(x, f"{name}.conv", 256, (kernel,), **options), f"{name}.batchnorm"
        )
        return self.activate(x[..., padding // 2 : -padding // 2], f"{name}.non_lin")

    def classify(self, features):
        x = features.T[None]
        for level in range(4):
            name, y = f"tcn.mb_ms_tcn.network.{level}", x
            for half in range(2):
                names = {f"{name}.cbcr{half}_{k}": size for k, size in enumerate([3, 5, 7])}
                y = torch.cat([self.branch(y, n, size, 2**level) for n, size in names.items()], 1)
            x = self.convolve(x, f"{name}.downsample", 768, (1,), bias=True)
            x = self.activate(x + y, f"{name}.relu_final")
        head = self.draw("tcn.tcn_output.weight", 500, 768), self.draw("tcn.tcn_output.bias", 500)
        return functional.linear(x.mean(dim=2), *head)[0].softmax(dim=0)


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "labels.txt").write_text("".join(f"WORD{k}\n" for k in range(500)))
    return tmp_path / "labels.txt"


@pytest.mark.parametrize("activation", ["swish", "relu", "prelu"])
def test_a_checkpoint_gives_the_published_networks_output(activation, labels, tmp_path):
    views = np.random.default_rng(0).integers(0, 256, (11, 96, 96), np.uint8)
    reference = Reference(activation)
    features = reference.trunk(
        (torch.tensor(views[None, None, :, 4:92, 4:92]) / 255 - 0.421) / 0.165
    )
    chances = reference.classify(features).numpy()
    torch.save({"model_state_dict": reference.state, "epoch_idx": 80}, tmp_path / "lrw.pth.tar")
    assert round((tmp_path / "lrw.pth.tar").stat().st_size / 2**20) == 139  # as its makers list

    model = load_reader(tmp_path / "lrw.pth.tar", labels=labels)
    (tmp_path / "lrw.pth.tar").unlink()
    np.testing.assert_allclose(mouth_features(views, model=model), features, atol=1e-3)
    np.testing.assert_allclose(model.word_probabilities(views)[0], chances, rtol=1e-3)
    assert lipread_mouths(views, model=model).text == f"word{chances.argmax()}"
    with pytest.raises(InputError, match="reads one word a clip"):
        lipread_mouths(np.repeat(views, 9, axis=0), model=model)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"model_state_dict": Fraction(1, 2)}, "holds more than weights"),
        ({"model_state_dict": {"tcn.tcn_output.bias": torch.zeros(3)}}, "3 classes, but `labels`"),
        ({"model_state_dict": {"tcn.tcn_output.bias": torch.zeros(500)}}, "ResNet-18 and MS-TCN"),
        ([1, 2], "ResNet-18 and MS-TCN"),
    ],
)
def test_other_checkpoints_are_refused(content, cause, labels, tmp_path):
    torch.save(content, path := tmp_path / "other.pth")
    with pytest.raises(InputError, match=cause):
        load_reader(path, labels=labels)


def test_a_checkpoint_needs_its_labels(tmp_path):
    torch.save({"tcn.tcn_output.bias": torch.zeros(3)}, path := tmp_path / "lrw.pth")
    with pytest.raises(UsageError, match="`labels`"):
        load_reader(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        load_reader(path, labels=labels)
