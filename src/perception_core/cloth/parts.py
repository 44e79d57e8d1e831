"""What each pixel of a rendered frame shows. Training predicts it on the side, which teaches shape over texture."""

from enum import IntEnum

PARTS_SUFFIX = "_parts.png"
PARTS_STRIDE = 8
"""Input pixels along each cell of the network's parts map."""


class Part(IntEnum):
    PADDING = 0
    BACKGROUND = 1
    TABLE = 2
    FREE_ARM = 3
    HOLDING_ARM = 4
    CLOTH_LYING = 5
    CLOTH_TURNED_OVER = 6
    CLOTH_RAISED = 7
    CLOTH_CORNER = 8
