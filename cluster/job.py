"""The script for `ray submit`: it runs any hedgerow command on the head, against that cluster.

ray submit cluster/local.yaml cluster/job.py -- build data/train.csv --out bundle
"""

import os
import sys

if __name__ == "__main__":
    os.chdir(os.path.expanduser("~"))
    environment = {"RAY_ADDRESS": "auto", "RAY_AUTH_MODE": "token", **os.environ}
    os.execvpe("hedgerow", ["hedgerow", *sys.argv[1:]], environment)
