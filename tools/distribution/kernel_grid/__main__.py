import sys

from .module.tools.cli.main import main

sys.exit(main())
