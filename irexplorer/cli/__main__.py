"""`python -m irexplorer.cli` is `irx`, for when that is not on the path."""

import sys

from irexplorer.cli import main

sys.exit(main())
