"""Holds every exchange that a test has with the console's API against its OpenAPI document."""

import functools
import re

import jsonschema
import yaml

from .paths import ROOT

DOCUMENT = yaml.safe_load((ROOT / "crates/sekimori-console/openapi.yaml").read_text("utf-8"))
JSON = "content/application~1json/schema"


@functools.cache
def validator(pointer):
    return jsonschema.Draft202012Validator(DOCUMENT | {"$ref": pointer})


def check(method, target, body, response):
    """What the console accepts must be described, and so must what it answers."""
    path = target.split("?")[0]
    if not path.startswith("/api/") or response.json is None:
        return
    if response.status >= 400:
        return validator("#/components/schemas/Error").validate(response.json)
    fits = (it for it in DOCUMENT["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", it), path))
    operation = DOCUMENT["paths"][next(fits)][method.lower()]
    answer = operation["responses"][str(response.status)]["$ref"]
    validator(f"{answer}/{JSON}").validate(response.json)
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        validator(schema["$ref"]).validate(body)
