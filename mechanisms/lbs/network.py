"""The LSTM and its descent. This is the only module that imports PyTorch."""

import io
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from mechanisms.lbs.motion import LOOKOUTS, ROAD_SLOTS, STEP_FEATURES, Motion
from mechanisms.lbs.predictor import FORMAT
from mechanisms.lbs.windows import Windows

HIDDEN, ROAD_WIDTH, MODE_WIDTH, HEAD_WIDTH = 32, 16, 8, 128  # wider can learn more, and slows each prediction
BATCH = 256  # larger steadies each update, and makes fewer of them
EPOCHS = 12  # more fit better, until the roads of the training people are learnt by heart
MOST_UPDATES = 6_000  # bounds the time on a large data set
RATE, ROAD_RATE = 4e-3, 3e-2  # a road cell is seldom in a batch, so it takes larger steps
CELL_DROPOUT = 0.3  # more copes better with unseen roads, and learns known ones more slowly
WITHHELD_SHARE = 0.15  # of speeds and of modes in training, since a request may leave either out


class Network(nn.Module):
    """An LSTM over the steps, joined by two side branches: the roads ahead and the transport mode."""

    def __init__(self, modes: int, ahead: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(STEP_FEATURES, HIDDEN, batch_first=True)
        self.roads = nn.Embedding(ROAD_SLOTS, ROAD_WIDTH, sparse=True)
        self.mode = nn.Embedding(modes + 1, MODE_WIDTH)
        self.first = nn.Linear(HIDDEN + len(LOOKOUTS) * ROAD_WIDTH + MODE_WIDTH, HEAD_WIDTH)
        self.second = nn.Linear(HEAD_WIDTH, HEAD_WIDTH)
        self.last = nn.Linear(HEAD_WIDTH, ahead * 2)
        # It starts as constant velocity, and a road or a mode that it never sees adds nothing.
        for weights in (self.roads.weight, self.mode.weight, self.last.weight, self.last.bias):
            nn.init.zeros_(weights)

    def forward(self, steps: torch.Tensor, cells: torch.Tensor, modes: torch.Tensor) -> torch.Tensor:
        kept = nn.functional.dropout(torch.ones(*cells.shape, 1), CELL_DROPOUT, self.training)
        roads = (self.roads(cells) * kept).sum(dim=2).flatten(1)
        joined = torch.cat([self.lstm(steps)[0][:, -1], roads, self.mode(modes)], dim=1)
        corrections: torch.Tensor = self.last(self.second(self.first(joined).relu()).relu())
        return corrections.reshape(len(steps), -1, 2)


def fit(windows: Windows, modes: tuple[str, ...], progress: Callable[[float], None], seed: int) -> Network:
    """Lowers the mean distance in metres between the predicted and the true positions."""
    torch.set_num_threads(1)  # more only slow a network this small
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = Network(len(modes), windows.future.shape[1])
    dense = [weights for weights in network.parameters() if weights is not network.roads.weight]
    optimizers = (
        torch.optim.AdamW(dense, RATE, weight_decay=0.05, fused=True),
        torch.optim.SparseAdam([network.roads.weight], ROAD_RATE),
    )
    updates = min(EPOCHS * math.ceil(len(windows) / BATCH), MOST_UPDATES)
    schedules = [torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates) for optimizer in optimizers]
    for update in range(1, updates + 1):
        batch = windows[random.integers(len(windows), size=BATCH)]
        no_speed, no_mode = random.random((2, BATCH)) < WITHHELD_SHARE
        motion = Motion.of(batch.tracks, np.where(no_speed, np.nan, batch.speeds))
        inputs = (motion.steps, motion.cells, np.where(no_mode, len(modes), batch.modes))
        wanted = torch.from_numpy(motion.corrections(batch.future[..., 1:]))
        misses = network(*map(torch.from_numpy, inputs)) - wanted
        network.zero_grad()
        (misses.norm(dim=2) * torch.from_numpy(np.abs(motion.stride))).mean().backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
        if update * 50 // updates > (update - 1) * 50 // updates:
            progress(update / updates)
    return network.eval()


def export(network: Network, windows: Windows, modes: tuple[str, ...]) -> bytes:
    """The npz file that `load_predictor` reads."""
    arrays = {name: weights.numpy() for name, weights in network.state_dict().items()}
    seconds = np.diff(windows.tracks[..., 0])
    arrays |= {
        "format": FORMAT.version,
        "known": windows.tracks.shape[1],
        "modes": np.array(modes, str),
        "step_seconds": np.array([seconds.min() / 2, seconds.max() * 2]),
        "reads_speed": np.isfinite(windows.speeds).any(),
    }
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()
