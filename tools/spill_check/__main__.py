import sys

from spill_check.cli import main

sys.exit(main(sys.argv[1:]))
