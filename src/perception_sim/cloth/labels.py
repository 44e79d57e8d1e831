"""The true state of each frame, from the grasps, the contact with the table and the cloth's shape."""

import numpy as np

from perception_core.cloth.states import STATES

CONTACT_HEIGHT = 0.005  # m; a vertex that touches the table is up to 3 mm above it
LYING_HEIGHT = 0.025  # m; two layers and a soft fold stay under it
CRUMPLED_BELOW = 0.41  # share of a cloth held by one hand that still lies on the table
TRANSITION_FRAMES = 2


def resting_state(vertices: np.ndarray) -> tuple[str, bool]:
    """The state of a cloth (rows, columns, 3) that nothing holds, and whether that is clear."""
    normals = np.cross(vertices[1:, 1:] - vertices[:-1, :-1], vertices[1:, :-1] - vertices[:-1, 1:])
    normals = normals[1:-1, 1:-1]  # a tucked hem changes no state
    upward = normals[..., 2] / np.maximum(np.linalg.norm(normals, axis=-1), 1e-12)
    level = np.mean(np.abs(upward) > 0.85)
    turned = upward < 0 if np.mean(upward < 0) < 0.5 else upward > 0
    lying = np.mean(vertices[..., 2] < LYING_HEIGHT)
    if turned.mean() < 0.08 and level > 0.8:
        return "S1", bool(turned.mean() < 0.03 and level > 0.9 and lying > 0.95)
    if turned.mean() > 0.2 and level > 0.65 and lying > 0.7:
        # One fold splits the flat cloth along a straight line, whose direction tells the two folds apart.
        place = np.stack(np.meshgrid(*(np.linspace(-1, 1, count) for count in turned.shape), indexing="ij"), -1)
        across = place[turned].mean(axis=0) - place[~turned].mean(axis=0)
        along = place @ across
        straightness = np.mean((along > np.quantile(along, 1 - turned.mean())) == turned)
        slant = np.degrees(np.arctan2(np.abs(across).min(), np.abs(across).max()))
        # A strip tucked under a neat fold leaves it a fold.
        if straightness > (0.84 if level > 0.85 else 0.88):
            clear = straightness > 0.88 and turned.mean() > 0.3 and abs(slant - 22.5) > 9
            return ("S5" if slant < 22.5 else "S6"), bool(clear)
    return "S7", bool(level < 0.65 and np.ptp(vertices[..., 2]) < 0.16 and vertices[..., 2].min() < CONTACT_HEIGHT)


def label_frames(vertices: np.ndarray, grasps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """State indices and clear flags for vertices (frames, rows, columns, 3) and grasped edge columns (frames, 2)."""
    states, clear = np.zeros(len(vertices), np.int64), np.zeros(len(vertices), bool)
    corners = (0, vertices.shape[2] - 1)
    crumpled = False  # lowering a crumpled cloth does not flatten it, so this lasts as long as the grasp
    for frame, (cloth, columns) in enumerate(zip(vertices, grasps, strict=True)):
        held = columns[columns >= 0]
        heights = cloth[..., 2]
        touching = heights.min() < CONTACT_HEIGHT
        sure = not CONTACT_HEIGHT <= heights.min() < 2 * CONTACT_HEIGHT
        lying = np.mean(heights < LYING_HEIGHT)
        crumpled = len(held) == 1 and (crumpled or lying < CRUMPLED_BELOW)
        if len(held) == 0:
            state, sure = resting_state(cloth)
        elif not touching:
            state = "S8" if len(held) == 1 else "S9"
        elif len(held) == 2:
            state = "S4" if all(column in corners for column in held) else "S10"
            sure = state == "S4" or np.ptp(held) < 0.8 * corners[1]
        else:
            state, sure = ("S3" if crumpled else "S2"), abs(lying - CRUMPLED_BELOW) > 0.03
        states[frame], clear[frame] = STATES.index(state), sure
    for change in np.flatnonzero(np.diff(states)) + 1:
        clear[max(0, change - TRANSITION_FRAMES) : change + TRANSITION_FRAMES] = False
    return states, clear
