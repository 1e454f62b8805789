import numpy as np
import pytest
import torch
from lipreading import toy

from enface import InputError, UsageError
from enface.datasets.prepared import open_corpus
from enface.lipreading import lipread_mouths, load_reader
from enface.lipreading.training.api import train_lipread
from enface.lipreading.training.batches import flat_start_alignment, read_views

TINY = {"width": 1 / 16, "batch_size": 4, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def trained(sentences, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.safetensors"
    train_lipread(sentences, path, timings=sentences / "timings.csv", epochs=25, **TINY)
    return path


def test_timings_train_both_heads(trained, sentences):
    model = load_reader(trained)
    assert model.settings["grammar"] == toy.SLOTS
    reading = lipread_mouths(toy.mouths(["up", "on"], pause=10), model=model)
    assert reading.text == "up on"
    np.testing.assert_allclose([word.start for word in reading.words], [0.4, 0.64], atol=0.09)
    for clip in open_corpus(sentences).for_training(timings=sentences / "timings.csv")[:2]:
        read = model.word_probabilities(read_views(clip), clip.timed).argmax(axis=1)
        assert tuple(model.words[k] for k in read) == clip.words
    assert [path.name for path in trained.parent.iterdir()] == ["toy.safetensors"]


def test_the_lrw_layout_trains_the_word_head(tmp_path):
    train_lipread(toy.write_words(tmp_path), tmp_path / "m.safetensors", epochs=25, **TINY)
    model = load_reader(tmp_path / "m.safetensors")
    assert model.sentence_head is None
    assert [lipread_mouths(toy.mouths([w], 2), model=model).text for w in toy.SHAPES] == [
        *toy.SHAPES
    ]


def test_transcripts_alone_train_ctc_on_letters(sentences, tmp_path):
    checks = train_lipread(
        sentences, tmp_path / "m.safetensors", units="letters", epochs=10, **TINY
    )
    assert checks[-1].loss < 0.7 * checks[0].loss
    model = load_reader(tmp_path / "m.safetensors")
    assert (model.vocabulary.units, model.words) == ([*" gnopu"], [])


def test_a_guessed_alignment_spreads_the_words_over_the_movement():
    clip = np.zeros((60, 4, 4), np.float32)
    clip[20:50:2] = 1
    guess = flat_start_alignment(clip, [7, 8, 9])
    assert guess[[10, 18, 25, 35, 45, 52]].tolist() == [0, 0, 7, 8, 9, 0]
    assert not flat_start_alignment(clip[:10], [7]).any()


def test_fine_tuning_on_a_few_clips_keeps_what_the_model_knew(trained, tmp_path):
    toy.write_sentences(tmp_path, count=3)
    (tmp_path / "manifest.csv").write_text(
        "clip,status,transcript\na/0,done,go no\na/1,done,up no\na/0,done,go no\n"
    )
    train_lipread(tmp_path, tmp_path / "m.safetensors", start_from=trained, epochs=1)
    model = load_reader(tmp_path / "m.safetensors")
    assert model.settings["grammar"] == toy.SLOTS
    assert lipread_mouths(toy.mouths(["up", "on"]), model=model).text == "up on"


def test_overlong_clips_are_left_out_before_training(tmp_path, caplog):
    toy.write_sentences(tmp_path, count=3)
    toy.write_video(tmp_path / "long/mouth.mp4", toy.mouths(["go"], pause=300))
    rows = "".join(f"a/{k},done,go,20\n" for k in range(3)) + "long,done,up,606\n"
    (tmp_path / "manifest.csv").write_text(f"clip,status,transcript,frames\n{rows}")
    train_lipread(tmp_path, tmp_path / "m", epochs=1, **TINY)
    assert "leaving out 1 clips of over 24 s" in caplog.text
    assert load_reader(tmp_path / "m").words == ["go"]


def test_an_interrupted_run_resumes_to_the_same_weights(sentences, tmp_path):
    def run(name, **options):
        train_lipread(sentences, tmp_path / name, epochs=3, **TINY | options)
        return load_reader(tmp_path / name).state_dict()

    steps = []

    def interrupt_once(stage, done, total):
        steps.append(done)
        if steps == [1, 2, 3, 4, 5, 6]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("broken", progress=interrupt_once)
    assert not (tmp_path / "broken").exists()
    with pytest.raises(InputError, match="other data or options"):
        run("broken", seed=1)
    torch.testing.assert_close(
        run("broken", progress=interrupt_once, loader_threads=2), run("whole")
    )
    assert steps[6] == 5


def test_training_stops_when_validation_stops_improving(tmp_path):
    corpus = toy.write_words(tmp_path, ["go", "up"])
    for word, other in [("GO", "up"), ("UP", "go")]:  # what is learned then makes the score worse
        np.savez(next(corpus.glob(f"{word}/val/*")), data=toy.mouths([other], 2))
    checks = train_lipread(corpus, tmp_path / "m", epochs=40, patience=1, **TINY)
    assert checks[-1].step < 80
    assert load_reader(tmp_path / "m").notes["step"] == checks[-2].step


@pytest.mark.parametrize(
    "options",
    [
        {"network": "huge"},
        {"width": 0},
        {"units": "phones"},
        {"device": "abacus"},
        {"start_from": "shipped", "width": 0.5},
    ],
)
def test_senseless_options_are_refused(options, sentences, tmp_path):
    with pytest.raises(UsageError):
        train_lipread(sentences, tmp_path / "m.safetensors", **options)


def test_the_command_trains_and_replaces_nothing(cli, sentences, tmp_path):
    command = ["train", "lipread", sentences, "-o", tmp_path / "m", "--epochs", 1, "--width", 0.05]
    result = cli(*command, "--method", "similarity", "--device", "cpu")
    assert (result.returncode, result.stdout) == (0, f"{tmp_path / 'm'}\n")
    assert load_reader(tmp_path / "m").views.method == "similarity"
    with pytest.raises(InputError, match="`overwrite"):
        train_lipread(sentences, tmp_path / "m")
