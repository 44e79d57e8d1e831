"""How a skill ends."""

from enum import StrEnum, auto

from perception_core.errors import PerceptionError


class Code(StrEnum):
    """The result codes of actions, where each is documented."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    SUCCESS = auto()
    CANCELLED = auto()
    INVALID_GOAL = auto()
    NOT_READY = auto()
    BUSY = auto()
    TIMEOUT = auto()
    INTERNAL_ERROR = auto()
    UNREACHABLE = auto()
    NO_PATH = auto()
    UNSAFE_MOTION = auto()
    JOINTS_STALE = auto()
    ARM_FAULT = auto()
    ARM_STOPPED = auto()
    GRIP_FAILED = auto()
    CONTACT = auto()
    NO_WRENCH = auto()
    CAMERA_LOST = auto()
    NO_CUP = auto()
    CUP_MOVED = auto()
    BAD_START_POSE = auto()
    ALREADY_FULLER = auto()
    LEVEL_NOT_RISING = auto()
    SOURCE_EMPTY = auto()
    MISSED_TARGET = auto()
    DEVIATED = auto()
    NO_CLOTH = auto()
    NO_OBJECT = auto()
    NO_GRASP = auto()
    OUT_OF_REACH = auto()
    LOST_GRIP = auto()
    NO_MOTION = auto()
    NO_MODEL = auto()


class SkillError(PerceptionError):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
