import sys

from reqlib.cli import main

sys.exit(main())
