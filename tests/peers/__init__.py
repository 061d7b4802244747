"""Our models written plainly, from the public libraries' parts, with our models' own weights.

Each is the oracle for a model's outputs and the peer for its speed.
"""

from tests.peers.fourier import LibraryCodaNO, LibraryFNO, LibraryMambaFNO
from tests.peers.resampling import InterpolatingCNO
from tests.peers.wavelet import LibraryMPhoenix, LibraryWNO

PEERS = {
    "mphoenix": LibraryMPhoenix,
    "wno": LibraryWNO,
    "fno": LibraryFNO,
    "codano": LibraryCodaNO,
    "mamba_fno": LibraryMambaFNO,
    "cno": InterpolatingCNO,
}
