"""Importing this keeps pandas out of a process that only serves.

Ray Serve loads it wherever it is installed, which costs each of a server's eight processes 40 MB.
"""

import sys
from typing import Any, cast

sys.modules.setdefault("pandas", cast(Any, None))
