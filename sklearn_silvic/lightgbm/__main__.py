"""Run a script with `import lightgbm` giving Silvic: python -m sklearn_silvic.lightgbm script.py"""

import runpy
import sys
from pathlib import Path

from sklearn_silvic.lightgbm import install

if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_file():
        sys.exit("Usage: python -m sklearn_silvic.lightgbm script.py [arguments]")
    del sys.argv[0]
    if not sys.flags.safe_path:
        sys.path[0] = str(Path(sys.argv[0]).resolve().parent)  # as for `python script.py`
    install()
    runpy.run_path(sys.argv[0], run_name="__main__")
