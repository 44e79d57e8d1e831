"""`python -m perception.environment [MODULE [ARGUMENT...]]`: build what is missing, then become `python -m MODULE`."""

import os
import sys

from perception.environment.ros import ros_environment
from perception_core.errors import PerceptionError

try:
    environment = ros_environment()
except PerceptionError as error:
    sys.exit(str(error))
if sys.argv[1:]:
    os.execve(sys.executable, [sys.executable, "-m", *sys.argv[1:]], environment)
