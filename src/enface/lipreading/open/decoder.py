"""The Transformer decoder, which keeps what it has computed from one token to the next."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from enface.lipreading.open.attention import Attention, feed_forward, layer_norm, sinusoids

KeysAndValues = tuple[Tensor, Tensor]


@dataclass
class DecoderState:
    """For each block: what it holds of the `frames`, and of each hypothesis's `tokens` so far."""

    frames: list[KeysAndValues]
    tokens: list[KeysAndValues]

    def keep(self, hypotheses: Tensor) -> None:
        self.tokens = [(keys[hypotheses], values[hypotheses]) for keys, values in self.tokens]


class DecoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.look_back, self.look_at_lips = Attention(width, heads), Attention(width, heads)
        self.after = feed_forward(width, hidden)

    def forward(
        self, x: Tensor, frames: KeysAndValues, earlier: KeysAndValues | None
    ) -> tuple[Tensor, KeysAndValues]:
        back, lips, normed = self.look_back, self.look_at_lips, self.look_back.norm(x)
        keys, values = back.remember(normed)
        if earlier is not None:
            keys, values = torch.cat([earlier[0], keys], -2), torch.cat([earlier[1], values], -2)
        x = x + back.recall(back.by_head(back.query(normed)), keys, values, causal=earlier is None)
        # All hypotheses look at the same frames, so their tokens are asked as one sequence.
        query = lips.by_head(lips.query(lips.norm(x)).flatten(0, 1))
        x = x + lips.recall(query, *frames).reshape(x.shape)
        return x + self.after(x), (keys, values)


class Decoder(nn.Module):
    def __init__(self, classes: int, width: int, heads: int, hidden: int, blocks: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.zeros(classes, width))
        self.blocks = nn.ModuleList(DecoderBlock(width, heads, hidden) for _ in range(blocks))
        self.norm, self.out = layer_norm(width), nn.Linear(width, classes)

    def start(self, encoded: Tensor) -> DecoderState:
        blocks = (block for block in self.blocks if isinstance(block, DecoderBlock))
        return DecoderState([block.look_at_lips.remember(encoded) for block in blocks], [])

    def forward(self, tokens: Tensor, state: DecoderState) -> Tensor:
        """The log probabilities of what follows each of (hypotheses, n) tokens.

        With a new `state` they may be whole sentences. After that, they are one token more.
        """
        done, width = state.tokens[0][0].shape[-2] if state.tokens else 0, self.embedding.shape[1]
        positions = done + torch.arange(tokens.shape[1], device=tokens.device)
        x, held = self.embedding[tokens] * width**0.5 + sinusoids(positions, width), []
        for number, block in enumerate(self.blocks):
            x, own = block(x, state.frames[number], state.tokens[number] if done else None)
            held.append(own)
        state.tokens = held
        return self.out(self.norm(x)).float().log_softmax(dim=-1)
