"""Serves a bundle over HTTP with Flask. docs/guides/serving.md explains it.

BUNDLE=my-bundle gunicorn --preload --workers 2 --threads 4 service:app
curl localhost:8000/predict --json '{"texts": ["¿Tiene dudas?"]}'
"""

import os

from flask import Flask, request
from flask.typing import ResponseReturnValue

import duda

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 1 << 20
# With --preload this runs once, and every worker and thread shares the loaded model.
bundle = duda.Bundle(os.environ["BUNDLE"])


@app.post("/predict")
def predict() -> ResponseReturnValue:
    body = request.get_json(silent=True)
    texts = body.get("texts") if isinstance(body, dict) else None
    if not isinstance(texts, list):
        return {"error": 'send JSON such as {"texts": ["a text"]}'}, 400
    try:
        return {"rows": bundle.predict(texts).to_dicts()}
    except duda.InputError as error:
        return {"error": str(error)}, 400
