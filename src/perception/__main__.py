"""`python -m perception`, which is also how `torchrun -m perception` starts a training run."""

import sys

from perception.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
