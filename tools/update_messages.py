"""Brings each catalogue in umi_daemon/locales/ into line with the source, the console's too.

    python -m tools.update_messages [NEW_LANGUAGE...]

A changed sentence keeps its old translation, marked `fuzzy` and unused until somebody checks it.
"""

import ast
import re
import sys
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from umi_daemon.model.text import LOCALES, TRANSLATED

ROOT = Path(__file__).parents[1]
PYTHON_CALLS = {"Text": (1,), "in_context": ((1, "c"), 2), "plural": (1, 2)}
# Babel's JavaScript extractor would miss a call among the values of another.
STRING = r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
CONSOLE_CALL = re.compile(rf"\b(t|t\.inContext|t\.plural)\({STRING}(?:,{STRING})?")


def messages_in_source() -> Catalog:
    found = Catalog()
    for path in sorted(ROOT.glob("umi_daemon/**/*.py")):
        if "umi_daemon.model.text" in path.read_text() or path.name == "text.py":
            place = [(path.relative_to(ROOT).as_posix(), 0)]
            for _, message, notes, context in extract_from_file(
                "python", path, PYTHON_CALLS, ["Translators:"], strip_comment_tags=True
            ):
                found.add(message, locations=place, auto_comments=notes, context=context)
    for path in sorted(ROOT.glob("console/src/**/*.ts*")):
        place = [(path.relative_to(ROOT).as_posix(), 0)]
        for call, *literals in CONSOLE_CALL.findall(path.read_text()):
            first, second = (ast.literal_eval(each or "''") for each in literals)
            if call == "t.inContext":
                found.add(second, locations=place, context=first)
            else:
                found.add((first, second) if call == "t.plural" else first, locations=place)
    return found


def read_catalogue(language: str) -> Catalog:
    with (LOCALES / f"{language}.po").open("rb") as file:
        return read_po(file, abort_invalid=True)


def update(catalogue: Catalog, language: str, source: Catalog) -> None:
    catalogue.update(source, update_creation_date=False)
    for message in catalogue:  # Babel takes "{share}% used" for printf's, which msgfmt refuses
        message.flags.discard("python-format")
    with (LOCALES / f"{language}.po").open("wb") as file:
        write_po(file, catalogue, width=100, ignore_obsolete=True, include_lineno=False)
    to_do = sum(each.fuzzy or not all(forms(each.string)) for each in catalogue if each.id)
    print(f"{language}.po: {len(catalogue)} messages, {to_do} to translate or check")


def forms(string: str | tuple[str, ...] | list[str] | None) -> list[str]:
    return list(string) if isinstance(string, tuple | list) else [string or ""]


def main(new_languages: list[str]) -> None:
    source = messages_in_source()
    for language in sorted({*TRANSLATED, *new_languages}):
        if language in TRANSLATED:
            catalogue = read_catalogue(language)
        else:
            catalogue = Catalog(language, project="umi-daemon", header_comment="", fuzzy=False)
        update(catalogue, language, source)


if __name__ == "__main__":
    main(sys.argv[1:])
