"""Importing this keeps libraries that a server has no use for out of its processes.

Ray loads them wherever they are installed, which costs each process 60 MB.
"""

import sys
from typing import Any, cast

for name in ("pandas", "pyarrow", "rich", "tqdm"):
    sys.modules.setdefault(name, cast(Any, None))
