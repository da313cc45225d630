import sys

from cytarium_desktop.app import main

sys.exit(main())
