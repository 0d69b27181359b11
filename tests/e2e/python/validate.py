"""Checks a pipeline against a JSON Schema, and prints each fault. Usage: validate.py SCHEMA PIPELINE"""

import json
import sys
from pathlib import Path

import jsonschema
import yaml

schema = json.loads(Path(sys.argv[1]).read_text("utf-8"))
jsonschema.Draft202012Validator.check_schema(schema)
pipeline = yaml.safe_load(Path(sys.argv[2]).read_text("utf-8"))
for fault in jsonschema.Draft202012Validator(schema).iter_errors(pipeline):
    print(fault.json_path, fault.message)
