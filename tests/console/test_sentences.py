"""Whatever the daemon can tell a console in English has a Chinese sentence there.

Flags and discard reasons are enumerations, so the console's type check covers those.
"""

import ast
import re
from pathlib import Path

from umi_daemon.export.dataset.earlier import CHANGES

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "umi_daemon"
SENTENCES = (ROOT / "console/src/problems/sentences.ts").read_text()

# These speak only to a terminal or a script.
UNHEARD_MODULES = (
    *("cli/", "collect/", "doctor/", "sim/", "client.py", "connection.py", "publisher.py"),
    *("export/prepare/cluster.py", "export/prepare/s3.py"),
)
UNHEARD_CODES = {
    *("cannot_listen", "console_not_built", "folder_in_use", "invalid_config"),
    *("no_such_holder", "output_exists", "invalid_option", "several_holders", "wrong_project"),
}
# Where findings are tabled as tuples that begin with their code.
TABLES = ("export/plan/precheck.py", "export/plan/segments.py")
CODE = re.compile("[a-z]+(_[a-z0-9]+)*")


def sources():
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    return {n: path.read_text() for n, path in files.items() if not n.startswith(UNHEARD_MODULES)}


def places_of_a_code(node, tabled):
    match node:
        case ast.Call(func=ast.Name("problem"), args=[_, code, _]):
            return [code]
        case ast.Call(func=ast.Name("Finding"), keywords=keywords):
            return [keyword.value for keyword in keywords if keyword.arg == "code"]
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name), args=[code, _]):
            # `RefusedError` is worded by the daemon, in each language.
            raises = name.endswith(("Error", "__init__")) and name != "RefusedError"
            return [code] if raises else []
        case ast.Assign(targets=[ast.Name("code")], value=ast.IfExp(body=one, orelse=other)):
            return [one, other]
        case ast.Tuple(elts=[code, _, *_]) if tabled:
            return [code]
    return []


def test_every_code_has_a_sentence():
    codes = set(CHANGES) | {
        place.value
        for name, source in sources().items()
        for node in ast.walk(ast.parse(source))
        for place in places_of_a_code(node, name in TABLES)
        if isinstance(place, ast.Constant) and CODE.fullmatch(str(place.value))
    }
    one_of_each_form = {"wrong_code", "duplicate", "busy", "no_head_pose", "short_subtask"}
    assert one_of_each_form <= codes
    worded = set(re.findall(r"^  (\w+):", SENTENCES, re.MULTILINE))
    assert codes - UNHEARD_CODES - worded == set()


def test_the_devices_still_use_the_words_that_their_troubles_are_known_by():
    known_by = re.findall(r'^  \[\s*"([^"]+)",', SENTENCES, re.MULTILINE)
    said = "".join(text for name, text in sources().items() if name.startswith("devices/"))
    assert known_by
    assert [words for words in known_by if words not in said] == []
