"""The OpenAPI document, drawn from the handlers' own types."""

import inspect
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version

from pydantic import BaseModel
from pydantic.json_schema import (
    GenerateJsonSchema,
    JsonSchemaMode,
    JsonSchemaValue,
    models_json_schema,
)
from pydantic_core.core_schema import ModelSchema

from umi_daemon.web.api import Problem, Route

Use = tuple[type[BaseModel], JsonSchemaMode]
MODES: dict[str, JsonSchemaMode] = {
    "body": "validation",
    "framed": "validation",
    "query": "validation",
    "return": "serialization",
}
PROBLEM: Use = (Problem, "serialization")


def describe(routes: Sequence[Route], pause: Callable[[], None] = lambda: None) -> JsonSchemaValue:
    """A server's thread should `pause` at each model, as the event loop needs the interpreter."""

    class Pausing(GenerateJsonSchema):
        def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
            pause()
            return super().model_schema(schema)

    uses = [PROBLEM, *(use for route in routes for use in _models(route).values())]
    for model, _ in uses:
        if model.model_rebuild():
            pause()
    found, schemas = models_json_schema(
        uses, ref_template="#/components/schemas/{model}", schema_generator=Pausing
    )
    references = {use: found[use] for use in uses}
    paths: JsonSchemaValue = {}
    for route in routes:
        path = re.sub(r":[^}]*", "", route.path)  # aiohttp's patterns are not OpenAPI's
        paths.setdefault(path, {})[route.method.lower()] = _operation(
            route, references, schemas["$defs"]
        )
    return {
        "openapi": "3.1.0",
        "info": {"title": "umi-daemon", "version": version("umi-daemon")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _models(route: Route) -> dict[str, Use]:
    return {
        name: (hint, MODES[name])
        for name, hint in route.hints.items()
        if name in MODES and inspect.isclass(hint) and issubclass(hint, BaseModel)
    }


def _operation(
    route: Route, references: dict[Use, JsonSchemaValue], schemas: JsonSchemaValue
) -> JsonSchemaValue:
    def content(use: Use) -> JsonSchemaValue:
        return {"content": {"application/json": {"schema": references[use]}}}

    models = _models(route)
    answer = content(models["return"]) if "return" in models else {}
    operation: JsonSchemaValue = {
        "operationId": route.function.__name__,
        "summary": inspect.getdoc(route.function),
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": kind.json_schema()}
            for name, kind in route.path_types.items()
        ],
        "responses": {
            "200": {"description": "Done", **answer},
            "default": {"description": "Refused or failed", **content(PROBLEM)},
        },
    }
    if "query" in models:
        query = schemas[references[models["query"]]["$ref"].rpartition("/")[2]]
        required = query.get("required", ())
        operation["parameters"] += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in query["properties"].items()
        ]
    if "body" in models:
        operation["requestBody"] = content(models["body"])
    if "framed" in models:
        operation["requestBody"] = {
            "description": "4 bytes of big-endian length, that much JSON, then the JPEGs",
            "content": {"application/octet-stream": {"schema": references[models["framed"]]}},
        }
    return operation
