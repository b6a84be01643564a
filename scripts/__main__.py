"""`python -m gliofuse`, which is also how `torchrun -m gliofuse` starts the command."""

from .cli import main

raise SystemExit(main())
