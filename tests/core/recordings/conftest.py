import numpy as np
import pytest

from perception_core.recordings.reader import read_frames


@pytest.fixture(scope="session")
def pictures():
    """Noise, so that each picture is unique and compression leaves them all the same size."""
    return np.random.default_rng(0).integers(0, 256, (12, 48, 64, 3), np.uint8)


@pytest.fixture
def read(capfd):
    """Read a whole input into (frames, problems). The test fails if anything reaches stderr."""

    def read(path, topic=None):
        problems = []
        return list(read_frames(path, topic, problems.append)), problems

    yield read
    assert capfd.readouterr().err == ""
