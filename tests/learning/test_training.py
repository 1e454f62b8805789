import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from enface.core import extras
from enface.core.devices import choose_device
from enface.core.errors import InputError, SetupError, UsageError
from enface.learning import extra
from enface.learning.loop import Plan, epoch_indices, train
from enface.learning.muon import Muon, orthogonalized
from enface.learning.store import StoredModel, load_model, save_model

SAMPLES = Path(__file__).parents[1] / "samples"


class Line(StoredModel):
    architecture = "line"

    def __init__(self, *, inputs):
        super().__init__(inputs=inputs)
        self.layers = torch.nn.Sequential(torch.nn.Dropout(0.01), torch.nn.Linear(inputs, 1))

    def forward(self, x):
        return self.layers(x)[:, 0]


class Curve(Line):
    architecture = "curve"


def fit(plan, *, break_at=None, validate=None, spoil=None, **options):
    torch.manual_seed(plan.seed)
    model = Line(inputs=3)

    def draw_batch(step, rng):
        if step == break_at:
            raise KeyboardInterrupt
        x = rng.normal(size=(32, 3)).astype(np.float32)
        return {"x": x, "y": x @ np.float32([1, -2, np.nan if spoil and spoil(step) else 3])}

    def loss(batch):
        return (model(batch["x"]) - batch["y"]).square().mean()

    def error():
        return (model(torch.eye(3)) - torch.tensor([1, -2, 3])).abs().max()

    check = (lambda: validate(model)) if validate else error
    return model, train(model, plan, draw_batch=draw_batch, loss=loss, validate=check, **options)


@pytest.mark.parametrize("bf16", [False, True])
def test_it_learns_despite_a_bad_batch(bf16):
    model, _ = fit(Plan(steps=150, learning_rate=0.2, bf16=bf16), spoil=lambda step: step == 9)
    assert np.allclose(model.layers[1].weight.detach(), [[1, -2, 3]], atol=0.1)


def test_a_run_that_diverges_says_so():
    with pytest.raises(InputError, match="diverged"):
        fit(Plan(steps=3), spoil=lambda step: True)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    plan, checkpoint = Plan(steps=30, learning_rate=0.1, check_every=10), tmp_path / "run"
    whole, checks = fit(plan, workers=2)
    with pytest.raises(KeyboardInterrupt):
        fit(plan, break_at=25, checkpoint=checkpoint)
    resumed, resumed_checks = fit(plan, break_at=5, checkpoint=checkpoint)
    assert resumed_checks == checks
    assert torch.equal(resumed.layers[1].weight, whole.layers[1].weight)
    with pytest.raises(InputError, match="other data or options"):
        fit(plan, checkpoint=checkpoint, data_identity="more clips")


def test_it_stops_early_and_keeps_the_best_weights():
    scores, seen = iter([3, 1, 2, 2, 0]), []

    def validate(model):
        seen.append(model.layers[1].weight.clone())
        return next(scores)

    model, checks = fit(Plan(steps=50, check_every=5, patience=2), validate=validate)
    assert [check.step for check in checks] == [5, 10, 15, 20]
    assert torch.equal(model.layers[1].weight, seen[1])


def test_each_epoch_visits_every_item_once():
    batches = [epoch_indices(step, items=10, batch_size=4, seed=1) for step in range(6)]
    first, second = np.concatenate(batches[:3]), np.concatenate(batches[3:])
    assert sorted(first) == sorted(second) == list(range(10))
    assert list(first) != list(second)


def test_a_model_rebuilds_itself(tmp_path):
    model = Line(inputs=5).eval()
    model.notes = {"steps": 3}
    save_model(model, tmp_path / "m", half=False)
    loaded = load_model(tmp_path / "m", Curve, Line)
    assert (type(loaded), loaded.notes) == (Line, {"steps": 3})
    assert torch.equal(loaded(torch.eye(5)), model(torch.eye(5)))
    with pytest.raises(InputError, match="holds a line model"):
        load_model(tmp_path / "m", Curve)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "upgrade enface"),
        ({"format": "enface checkpoint"}, "not an enface model"),
        ({"settings": {"inputs": 10**12}}, "damaged"),
        ({"settings": {"colour": 1}}, "damaged"),
    ],
)
def test_an_altered_model_is_refused(tmp_path, change, message):
    path = tmp_path / "m"
    save_model(model := Line(inputs=5), path)
    with safetensors.safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["enface"]) | change
    safetensors.torch.save_file(model.state_dict(), path, {"enface": json.dumps(header)})
    with pytest.raises(InputError, match=message):
        load_model(path, Line)


def test_a_truncated_model_is_refused(tmp_path):
    save_model(Line(inputs=5), path := tmp_path / "m")
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError, match="damaged"):
        load_model(path, Line)


def test_missing_things_are_named(monkeypatch):
    with pytest.raises(UsageError, match="abacus"):
        choose_device("abacus")
    monkeypatch.setattr(extras, "find_spec", lambda name: name != "torch")
    with pytest.raises(SetupError, match=r'needs torch;.*pip install "\.\[speech\]"'):
        extra.require_speech_extra("lip reading")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_checkpoint_still_resumes(version, tmp_path):
    checkpoint = shutil.copy(SAMPLES / f"checkpoint-v{version}.safetensors", tmp_path / "run")
    _, checks = fit(Plan(steps=4, check_every=2), break_at=0, checkpoint=checkpoint)
    assert [check.step for check in checks] == [2, 4]


def test_muon_takes_the_orthogonal_factor_of_the_gradient():
    matrix = torch.randn(48, 32, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    found = left.T @ orthogonalized(matrix) @ right.T
    assert torch.allclose(found, torch.eye(32), atol=0.35)
    model, _ = fit(Plan(steps=150, learning_rate=0.2), make_optimizer=Muon)
    assert np.allclose(model.layers[1].weight.detach(), [[1, -2, 3]], atol=0.1)
