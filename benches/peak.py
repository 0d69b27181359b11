"""Runs a command, then prints the peak memory of its largest process, in bytes, as a last line.

Linux counts a parent's memory in its child's peak, so the parent has to be this small.
"""

import resource
import subprocess
import sys

code = subprocess.run(sys.argv[1:], check=False).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(code)
