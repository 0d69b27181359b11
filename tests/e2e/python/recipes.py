"""Runs a page's Python blocks, and prints the length of each one's `errors`. Usage: recipes.py PAGE RUN"""

import json
import re
import sys
from pathlib import Path

lengths = []
for block in re.findall(r"```python\n(.*?)```", Path(sys.argv[1]).read_text(), re.S):
    names = {}
    exec(block.replace("out/quickstart/latest", sys.argv[2]), names)
    lengths.append(len(names["errors"]))
print(json.dumps(lengths))
