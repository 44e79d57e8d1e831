"""Tasks as a demonstration would give them."""

from perception_core.articulation.task import Task

BOOK = {
    "object": {"name": "book", "inset": False, "facing": "up"},
    "model": {"type": "revolute", "range": 2.8},
    "frame": {"edge": {"side": "far", "length": "long", "ridge": "across", "grasp_edge": "parallel", "inward": 0.002}},
}
DOOR = {
    "object": {"name": "door", "inset": True, "facing": "sideways"},
    "grasp": {"ridge": "bar"},
    "model": {"type": "revolute", "range": 2.3},
    "frame": {"edge": {"side": "far", "length": "long", "ridge": "along", "grasp_edge": "parallel", "below": -0.001}},
}
DRAWER = {
    "object": {"name": "drawer", "inset": True, "facing": "sideways"},
    "grasp": {"ridge": "bar"},
    "model": {"type": "prismatic", "range": 0.15},
    "frame": {"axis": {"direction": [0, 0, 1]}},
}
TASKS = {fields["object"]["name"]: Task.model_validate(fields) for fields in (BOOK, DOOR, DRAWER)}
