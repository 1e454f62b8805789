"""Our open lip reader beside auto_avsr's own code: the same numbers, and the time of each.

    python benchmarks/open_lipreading.py AUTO_AVSR CLIP...
    python benchmarks/open_lipreading.py AUTO_AVSR --sample tests/samples/open-reader.npz

AUTO_AVSR is a checkout of github.com/mpc001/auto_avsr. The weights are seeded and random, so both
searches run far longer than on a real sentence. The second form renews the tests' small case.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import enface
from enface.lipreading import load_reader
from enface.lipreading.open.search import beam_search

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from lipreading.seeded import SMALL_CLASSES, seeded_views, seeded_weights


def upstream_model(classes, small):
    from espnet.nets.pytorch_backend import e2e_asr_conformer as upstream

    model = upstream.E2E(classes, "video")
    if small:
        sizes = {"attention_dim": 32, "attention_heads": 4, "linear_units": 48, "num_blocks": 2}
        model.proj_encoder, model.ctc = torch.nn.Linear(512, 32), upstream.CTC(classes, 32, 0.1)
        model.encoder = upstream.ConformerEncoder(**sizes, cnn_module_kernel=5)
        model.decoder = upstream.TransformerDecoder(odim=classes, **sizes)
    shapes = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
    model.load_state_dict(seeded_weights(shapes))
    return model.eval(), shapes


def upstream_reading(model, views):
    """As its test step does it. Returns the frames' scores, the decoder's, and the tokens."""
    from espnet.nets.batch_beam_search import BatchBeamSearch
    from espnet.nets.pytorch_backend.transformer.mask import subsequent_mask

    clip = (torch.tensor(views[None, :, None, 4:92, 4:92]) / 255 - 0.421) / 0.165
    encoded, _ = model.encoder(model.proj_encoder(model.frontend(clip)), None)
    yield model.ctc.log_softmax(encoded)[0].numpy()
    weights = {"decoder": 0.9, "ctc": 0.1}
    search = BatchBeamSearch(
        model.scorers(), weights, 40, model.odim, model.sos, model.eos, pre_beam_score_key="decoder"
    )
    tokens = [token for token in search(encoded[0])[0].yseq.tolist() if token != model.eos]
    yield tokens
    mask = subsequent_mask(len(tokens) + 1)[None]
    logits, _ = model.decoder(torch.tensor([[model.sos, *tokens]]), mask, encoded, None)
    yield logits[0].log_softmax(-1).numpy()


def our_reading(model, views):
    encoded = model.encode(model.unadapted(views))
    yield (scores := model.frame_scores(encoded).numpy())
    yield (tokens := list(beam_search(model.decoder, encoded, scores).tokens))
    yield model.decoder(torch.tensor([[model.end, *tokens]]), model.decoder.start(encoded))[
        0
    ].numpy()


def timed(steps):
    started = time.perf_counter()
    return zip(*((result, time.perf_counter() - started) for result in steps), strict=True)


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("clips", type=Path, nargs="*")
    parser.add_argument("--sample", type=Path)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.checkout))
    if arguments.sample:
        theirs, shapes = upstream_model(SMALL_CLASSES, small=True)
        frames, tokens, following = upstream_reading(theirs, seeded_views())
        np.savez_compressed(
            arguments.sample,
            shapes=json.dumps(shapes),
            frames=frames,
            tokens=tokens,
            following=following,
        )
        return
    theirs, _ = upstream_model(5049, small=False)
    with tempfile.TemporaryDirectory() as folder:
        torch.save(theirs.state_dict(), path := Path(folder, "vsr.pth"))
        ours = load_reader(path, tokenizer=arguments.checkout / "spm/unigram/unigram5000.model")
    print("| frames | tokens | same | largest difference | encoder: s | with the search: s |")
    print("| --- " * 6 + "|")
    for video in arguments.clips:
        with enface.Clip(video, settings=ours.views, fps=25) as clip:
            views = np.array(list(clip.mouths(clip.follow())))
        (a, a_seconds), (b, b_seconds) = (
            timed(our_reading(ours, views)),
            timed(upstream_reading(theirs, views)),
        )
        difference = max(np.abs(a[k] - b[k]).max() for k in ((0, 2) if a[1] == b[1] else (0,)))
        seconds = (f"{a_seconds[k]:.1f} against {b_seconds[k]:.1f}" for k in (0, 1))
        print(
            f"| {len(views)} | {len(b[1])} | {a[1] == b[1]} | {difference:.0e} | "
            f"{' | '.join(seconds)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
