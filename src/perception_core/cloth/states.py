"""The ten cloth states, in the order of the network's outputs."""

STATES = tuple(f"S{number}" for number in range(1, 11))
UNKNOWN = "unknown"
CLASSES = (*STATES, UNKNOWN)

DESCRIPTIONS = {
    "S1": "flat",
    "S2": "flat, semi-lifted by one corner",
    "S3": "crumpled, semi-lifted by one corner",
    "S4": "flat, semi-lifted by two corners",
    "S5": "folded sideways",
    "S6": "folded diagonally",
    "S7": "crumpled",
    "S8": "lifted by one corner",
    "S9": "lifted by two corners",
    "S10": "held at a corner and the middle of an edge",
    UNKNOWN: "no cloth in view",
}
