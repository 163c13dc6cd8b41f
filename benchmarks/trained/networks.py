"""Three common designs in miniature. Each maps a normalised state to its change in one step."""

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import nn
from torch.nn import functional

from benchmarks.trained.layout import CHANNELS, FINE_POINTS, LATITUDE, MESH

INPUTS, OUTPUTS = len(CHANNELS) + 2, len(CHANNELS)


def _with_latitude(state: torch.Tensor, latitude: np.ndarray) -> torch.Tensor:
    place = torch.tensor(np.stack([np.sin(np.radians(latitude)), np.cos(np.radians(latitude))]))
    return torch.cat([state, place.float().expand(len(state), 2, *state.shape[2:])], dim=1)


class Ring(nn.Conv2d):
    """A 3 x 3 convolution that wraps round in longitude."""

    def __init__(self, inputs: int, outputs: int, groups: int = 1) -> None:
        super().__init__(inputs, outputs, 3, padding=(1, 0), groups=groups)

    def forward(self, x):
        return super().forward(functional.pad(x, (1, 1, 0, 0), "circular"))


class Convolutional(nn.Module):
    def __init__(self, width: int = 40, depth: int = 3) -> None:
        super().__init__()
        self.first, self.last = Ring(INPUTS, width), Ring(width, OUTPUTS)
        self.blocks = nn.ModuleList(Ring(width, width) for _ in range(depth))

    def forward(self, state):
        x = self.first(_with_latitude(state, LATITUDE[:, None]))
        for block in self.blocks:
            x = x + functional.gelu(block(x))
        return self.last(x)


class Patches(nn.Module):
    """Patches of 4 x 4 points become tokens, mix with their neighbours, and are unfolded."""

    def __init__(self, width: int = 192, depth: int = 3, patch: int = 4) -> None:
        super().__init__()
        self.first = nn.Conv2d(INPUTS, width, patch, stride=patch)
        self.last = nn.ConvTranspose2d(width, OUTPUTS, patch, stride=patch)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                Ring(width, width, groups=width),
                nn.Conv2d(width, 2 * width, 1),
                nn.GELU(),
                nn.Conv2d(2 * width, width, 1),
            )
            for _ in range(depth)
        )

    def forward(self, state):
        x = self.first(_with_latitude(state, LATITUDE[:, None]))
        for block in self.blocks:
            x = x + block(x)
        return self.last(x)


def _frames(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Position, east and north, as unit vectors."""
    lat, lon = np.radians(lat), np.radians(lon)
    up = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
    east = np.stack([-np.sin(lon), np.cos(lon), 0 * lon], axis=-1)
    return np.stack([up, east, np.cross(up, east)])


class Messages(nn.Module):
    """Each receiver hears its nearest senders, weighted by where they lie."""

    REACH = 0.07  # radians: about the spacing of the hidden mesh

    def __init__(self, senders, receivers, neighbours: int, inputs: int, outputs: int) -> None:
        super().__init__()
        near = cKDTree(senders[0]).query(receivers[0], neighbours)[1]
        offsets = np.einsum("rnx,arx->ran", senders[0][near], receivers[1:]) / self.REACH
        weights = np.concatenate([np.ones_like(offsets[:, :1]), offsets], axis=1) / neighbours
        self.near, self.weights = torch.tensor(near.ravel()), torch.tensor(weights).float()
        self.linear = nn.Linear(3 * inputs, outputs)

    def forward(self, x):
        heard = x.index_select(0, self.near).view(len(self.weights), -1, x.shape[-1])
        return self.linear((self.weights @ heard).flatten(1))


class Stretched(nn.Module):
    """Encoder, processor and decoder on a hidden mesh that is finer under the fine zone."""

    def __init__(self, width: int = 64, depth: int = 2, nodes: int = 2000) -> None:
        super().__init__()
        count = np.arange(nodes) + 0.5
        spiral = _frames(np.degrees(np.arcsin(1 - 2 * count / nodes)), count * 137.50776 % 360)
        grid = _frames(*MESH)
        outside = cKDTree(grid[0]).query(spiral[0])[1] >= FINE_POINTS
        hidden = np.concatenate([grid[:, :FINE_POINTS:7], spiral[:, outside]], axis=1)
        self.encoder = Messages(grid, hidden, 8, INPUTS, width)
        self.blocks = nn.ModuleList(Messages(hidden, hidden, 7, width, width) for _ in range(depth))
        self.narrow = nn.Linear(width, width // 2)
        self.decoder = Messages(hidden, grid, 3, width // 2, width // 2)
        self.own, self.last = nn.Linear(INPUTS, width // 2), nn.Linear(width // 2, OUTPUTS)

    def forward(self, state):
        (points,) = _with_latitude(state, MESH[0]).transpose(1, 2).contiguous()
        x = self.encoder(points)
        for block in self.blocks:
            x = x + functional.gelu(block(x))
        x = self.decoder(self.narrow(x))
        return self.last(x + functional.gelu(x + self.own(points))).T[None]


NETWORKS = {"convolutional": Convolutional, "patches": Patches, "stretched": Stretched}
