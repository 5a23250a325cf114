"""Writes the manual's command, configuration and route reference from the code (`make docs`)."""

import json
from argparse import Action
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

import typer
from pydantic import BaseModel

from umi_daemon.bridge.command import TRANSPORTS
from umi_daemon.catalog.models import NewProject
from umi_daemon.cli import application
from umi_daemon.cli.bridge import parser_of
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.config import CameraConfig, Config
from umi_daemon.model.selection import Selection
from umi_daemon.model.settings import RobotSchema
from umi_daemon.upload.destinations import AnyDestination
from umi_daemon.web.access import Access
from umi_daemon.web.api import PREFIX, Route
from umi_daemon.web.app import ROUTES
from umi_daemon.web.fleet.routes import routes as fleet_routes
from umi_daemon.web.fleet.server import FleetConfig
from umi_daemon.web.openapi import describe

FOLDER = Path(__file__).parent.parent / "docs/reference"
NOTICE = "<!-- `make docs` writes this page from the code. Edit the descriptions there. -->"
CONNECTION = {"url", "token"}  # the options of every command that talks to a daemon
SELECTION = set(Selection.model_fields)  # those of every command that chooses takes
FIELD_GROUPS = {"project settings": NewProject, "export options": ExportOptions}
BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to"}
KINDS = {"string": "text", "array": "list", "object": "table", "boolean": "true or false"}

Json = dict[str, Any]
Blocks = Iterator[str]


def pages() -> dict[Path, str]:
    contents = {"commands": commands(), "configuration": configuration(), "routes": routes()}
    return {
        FOLDER / f"{name}.md": "\n\n".join([NOTICE, *blocks]) + "\n"
        for name, blocks in contents.items()
    }


def table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    escaped = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *escaped])


def sentence(description: str | None, of: str) -> str:
    if not description:
        raise SystemExit(f"{of} needs a description in the code")
    return " ".join(description.split()).removesuffix(".") + "."


def commands() -> Blocks:
    umi = typer.main.get_command(application())
    yield "# Commands"
    yield (
        "`umi COMMAND --help` prints the same text. A command that shows `--url` and `--token` "
        "talks to a running daemon, and the two options mean the same for all of them."
    )
    upload = umi.commands["upload"]
    yield options(upload, [each for each in upload.params if each.name in CONNECTION])
    yield " · ".join(f"[{name}](#umi-{name})" for name in umi.commands)
    yield "## The selection"
    yield (
        "A command that shows `[SELECTION]` takes these, and a take must meet all that are given. "
        "[Choose takes](../datasets/command-line.md#choose-takes) has the rules."
    )
    yield options(upload, [each for each in upload.params if each.name in SELECTION])
    for name, each in umi.commands.items():
        yield from command(each, f"umi {name}", "##")


def command(shown: Any, name: str, heading: str) -> Blocks:
    if name.startswith("umi bridge ") and shown.name in TRANSPORTS:
        yield from bridge_command(shown.name, heading)
        return
    names = {each.name for each in shown.params}
    groups = {"[SELECTION]": SELECTION, "[--url URL] [--token TOKEN]": CONNECTION}
    shared = {word: group for word, group in groups.items() if names >= group}
    own = [each for each in shown.params if not any(each.name in g for g in shared.values())]
    usage = shown.collect_usage_pieces(typer.Context(shown))
    if not any(each.param_type_name == "option" for each in own):
        usage.remove("[OPTIONS]")
    usage = " ".join([name, *usage, *shared])
    yield f"{heading} {name}"
    yield sentence(shown.help, name)
    yield f"```\n{usage}\n```"
    if own:
        yield options(shown, own)
    for child, each in getattr(shown, "commands", {}).items():
        yield from command(each, f"{name} {child}", heading + "#")


def bridge_command(transport: str, heading: str) -> Blocks:
    """Its flags are argparse's."""
    parser = parser_of(transport)
    own = [each for each in parser._actions if each.dest not in {*CONNECTION, "help"}]

    def row(flag: Action) -> tuple[str, str]:
        value = "" if flag.nargs == 0 else f" {flag.metavar or flag.dest.upper()}"
        meaning = sentence(flag.help and flag.help % vars(flag), f"{flag.dest} of {parser.prog}")
        return f"`{flag.option_strings[0]}{value}`", meaning

    yield f"{heading} {parser.prog}"
    yield sentence(parser.description, parser.prog)
    yield f"```\n{parser.prog} [OPTIONS] [--url URL] [--token TOKEN]\n```"
    yield table(("Option", "Meaning"), map(row, own))


def options(shown: Any, parameters: list[Any]) -> str:
    def row(parameter: Any) -> tuple[str, str]:
        sentence(parameter.help, f"{parameter.name} of the command {shown.name}")
        spelling, meaning = parameter.get_help_record(typer.Context(shown))
        meaning = meaning.replace("<=x<=", " to ").replace("x>=", "at least ")
        return f"`{spelling}`", " ".join(meaning.split())

    return table(("Option", "Meaning"), map(row, parameters))


def configuration() -> Blocks:
    yield "# Configuration"
    yield (
        "These files are TOML. An unknown key is an error, so a misspelt one is never ignored. "
        "In the first two, a relative path starts at the folder that holds the file."
    )
    yield "## The daemon"
    yield (
        "`umi serve --config FILE` reads this file. [`systemd/umi.toml`](../../systemd/umi.toml) "
        "is a copy to start from. The key `http.port` is written as `port` under `[http]`. "
        "The whole of `[mqtt]` may be left out. A key that the file sets wins over the console's "
        "[settings](../administrators/settings.md), and those win over the defaults below."
    )
    yield fields(Config, nested=True)
    yield "Each entry under `[cameras]` has these keys. [Cameras](cameras.md#slots) has examples."
    yield fields(CameraConfig)
    yield "## The fleet's ledger"
    yield "`umi fleet --config FILE` reads this file. `[http]` and `[mqtt]` have the keys above."
    yield fields(FleetConfig)
    yield "## Destinations"
    yield (
        "`umi destination add FILE` reads one of these, and `PUT /destinations/{name}` takes the "
        "same keys as JSON. [Upload](../datasets/upload.md#destinations) has an example."
    )
    for kind in get_args(AnyDestination.model_fields["root"].annotation):
        names = get_args(kind.model_fields["kind"].annotation)
        yield "### " + " or ".join(f'`kind = "{name}"`' for name in names)
        yield fields(kind, without="kind")


def fields(model: type[BaseModel], nested: bool = False, without: str = "") -> str:
    schema = model.model_json_schema()

    def rows(table: Json, prefix: str) -> Iterator[tuple[str, ...]]:
        for name, field in table["properties"].items():
            key, kind = prefix + name, resolved(field, schema.get("$defs", {}))
            if nested and "properties" in kind:
                yield from rows(kind, f"{key}.")
            elif name != without:
                value = field.get("default")
                blank = value in (None, "", []) or isinstance(value, dict)
                default = "" if blank else f"`{json.dumps(value)}`"
                yield (
                    f"`{key}`",
                    values(kind),
                    "required" if name in table.get("required", ()) else default,
                    sentence(field.get("description"), f"{key} of {model.__name__}"),
                )

    return table(("Key", "Values", "Default", "Meaning"), rows(schema, ""))


def resolved(field: Json, definitions: Json) -> Json:
    """The field's type, less the null that makes it optional."""
    field = field.get("anyOf", [field])[0]
    return definitions[field["$ref"].rpartition("/")[2]] if "$ref" in field else field


def values(kind: Json) -> str:
    if "enum" in kind:
        return ", ".join(f"`{value}`" for value in kind["enum"])
    bounds = (f"{word} {kind[key]:g}" for key, word in BOUNDS.items() if key in kind)
    return " ".join(
        ["path" if kind.get("format") == "path" else KINDS.get(kind["type"], kind["type"]), *bounds]
    )


def routes() -> Blocks:
    yield "# Routes"
    yield (
        f"Every path begins with `{PREFIX}`. A field in **bold** is required, and one that begins "
        "with `?` goes in the query instead of the JSON body. `GET /openapi.json` gives the types "
        "of all fields and answers. [The HTTP API](api.md) has an example, the errors and the "
        "limits."
    )
    subjects: dict[str, list[Route]] = {}
    for route in [Route("POST", f"{PREFIX}/pair", Access.pair), *ROUTES]:
        subjects.setdefault(route.function.__module__.rpartition(".")[2], []).append(route)
    for subject, declared in subjects.items():
        yield f"## {subject.capitalize()}"
        yield operations(declared)
    yield "## The fleet's ledger"
    yield "`umi fleet` serves these, and `POST /pair`, on an address of its own."
    yield operations(fleet_routes)
    yield "## Project settings"
    yield "Only `name`, `destination`, `trainer` and `max_take_minutes` can be changed later."
    yield fields(NewProject)
    yield "A [robot project](../datasets/robots.md#create-the-project) has these under `robot`."
    yield fields(RobotSchema)
    yield "## Export options"
    yield (
        "Exports and uploads take these in the API, in the Python client, and in the JSON file of "
        "`--options`. [`umi export`](commands.md#umi-export) has a flag for each."
    )
    yield fields(ExportOptions)


def operations(declared: list[Route]) -> str:
    document = describe(declared)
    rows = (
        (
            f"`{method.upper()} {path.removeprefix(PREFIX)}`",
            sentence(operation["summary"], f"{method} {path}"),
            ", ".join(inputs(operation, document["components"]["schemas"])),
        )
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    )
    return table(("Route", "What it does", "Fields"), rows)


def inputs(operation: Json, schemas: Json) -> Iterator[str]:
    def shown(name: str, required: bool) -> str:
        return f"**`{name}`**" if required else f"`{name}`"

    for parameter in operation["parameters"]:
        if parameter["in"] == "query":
            yield shown(f"?{parameter['name']}", parameter["required"])
    if "requestBody" not in operation:
        return
    (content,) = operation["requestBody"]["content"].values()
    body = resolved(content["schema"], schemas)
    if "discriminator" in body:
        yield "a [destination](configuration.md#destinations)"
    names = list(body.get("properties", ()))
    for title, group in FIELD_GROUPS.items():
        if group.model_fields.keys() <= set(names):
            names = [name for name in names if name not in group.model_fields]
            yield f"the [{title}](#{title.replace(' ', '-')})"
    yield from (shown(name, name in body.get("required", ())) for name in names)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
