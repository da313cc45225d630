import sys

from cytarium.cli import main

sys.exit(main())
