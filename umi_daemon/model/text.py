"""Words for a person. They are written in English where they are used, and each other language is
one gettext catalogue in `umi_daemon/locales/`, which `make messages` keeps up with the source.

    raise NotFoundError("task_not_found", Text("There is no task {name}.", name=name))
"""

import functools
import gettext
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from umi_daemon.model.base import Model

LOCALES = Path(__file__).parents[1] / "locales"
ENGLISH = "en"
TRANSLATED = tuple(sorted(path.stem for path in LOCALES.glob("*.po")))
LANGUAGES = (ENGLISH, *TRANSLATED)
TEXT_FIELDS = ("message", "problem", "name", "advice")


def find_language(tag: str) -> str | None:
    """Ours for a tag such as `zh-CN`: the one of that region, or else any of that language."""
    wanted = tag.strip().lower().replace("-", "_")
    alike = [each for each in LANGUAGES if each.partition("_")[0] == wanted.partition("_")[0]]
    return min(alike, key=lambda each: each.lower() != wanted, default=None)


def _known_language(tag: str) -> str:
    if language := find_language(tag):
        return language
    raise ValueError(Text("choose one of {expected_tags}", expected_tags=", ".join(LANGUAGES)))


Language = Annotated[
    str, AfterValidator(_known_language), Field(json_schema_extra={"examples": [*LANGUAGES]})
]


@functools.cache
def catalogue(language: str) -> gettext.NullTranslations:
    if language == ENGLISH:
        return gettext.NullTranslations()
    # Imported here, since workers and most commands never translate.
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (LOCALES / f"{language}.po").open("rb") as file:
        mofile.write_mo(compiled, pofile.read_po(file))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


def _kept(value: object) -> object:
    """As a string or a number, so that it can be pickled and does not change."""
    if isinstance(value, ValueError) and len(value.args) == 1 and isinstance(value.args[0], Text):
        return value.args[0]
    return value if isinstance(value, str | Number) else str(value)


class Text(str):
    """The English sentence, which remembers its template and values, and so can be translated.

    A value that is itself a `Text` is translated too. Any other is put in as it is, and is never
    looked up or read as a template. Joining or slicing gives a plain string: use `joined`.
    """

    _template: str
    _values: Mapping[str, object]
    _context: str | None = None
    _plural: str | None = None
    _received: Mapping[str, str] = {}  # by language, where it was read from JSON

    def __new__(cls, template: str, /, **values: object) -> Self:
        kept = {name: _kept(value) for name, value in values.items()}
        text = super().__new__(cls, template.format(**kept) if kept else template)
        text._template, text._values = template, kept
        return text

    @classmethod
    def in_context(cls, context: str, template: str, /, **values: object) -> Self:
        """For English that means something else in another place."""
        text = cls(template, **values)
        text._context = context
        return text

    @classmethod
    def plural(cls, one: str, many: str, /, count: int, **values: object) -> Self:
        text = cls(one if count == 1 else many, count=count, **values)
        text._template, text._plural = one, many
        return text

    def format(self, /, **values: object) -> "Text":  # type: ignore[override]
        """Fills in a template from a table."""
        text = Text(self._template, **values)
        text._context = self._context
        return text

    def within(self, language: str) -> str:
        if language in self._received:
            return self._received[language]
        template = self._template_within(catalogue(language))
        values = {name: within(value, language) for name, value in self._values.items()}
        try:
            return template.format(**values) if values else str(template)
        except (LookupError, ValueError, AttributeError):  # the translation's placeholders are off
            return str(self)

    def _template_within(self, translations: gettext.NullTranslations) -> str:
        if self._plural:
            count = self._values["count"]
            return translations.ngettext(self._template, self._plural, int(str(count)))
        if self._context:
            return translations.pgettext(self._context, self._template)
        return self._template and translations.gettext(self._template)  # "" names the header


def within(value: Any, language: str) -> Any:
    """A `Text` in that language. Anything else stays as it is."""
    return value.within(language) if isinstance(value, Text) else value


def joined(parts: Iterable[str], separator: str = Text.in_context("list", ", ")) -> str:
    """A `Text`, unless there is nothing in it to translate."""
    named = {f"part{index}": part for index, part in enumerate(parts)}
    if not any(isinstance(each, Text) for each in (separator, *named.values())):
        return separator.join(named.values())
    template = "{separator}".join(f"{{{name}}}" for name in named)
    return Text(template, separator=separator, **named)


def listed(names: Sequence[str], most: int = 12) -> str:
    """As many of the names as a sentence can hold, and how many more there are."""
    shown, more = joined(names[:most]), len(names) - most
    return Text("{names} and {count} more", names=shown, count=more) if more > 0 else shown


def sentences(first: Text, *others: str) -> Text:
    """One after the other. Not every language puts a space between them."""
    pair = Text.in_context("two sentences", "{first} {second}")
    return functools.reduce(lambda a, b: pair.format(first=a, second=b), others, first)


@dataclass(frozen=True)
class Advice:
    """What is wrong and what to do about it, for a screen, and both in few words for the ear."""

    trouble: Text
    action: Text
    spoken: Text

    @property
    def message(self) -> Text:
        return sentences(self.trouble, self.action)

    def format(self, /, **values: object) -> "Advice":
        return Advice(*(text.format(**values) for text in (self.trouble, self.action, self.spoken)))


def _describe_translations(schema: dict[str, Any]) -> None:
    fields = schema["properties"]
    for name in TEXT_FIELDS:
        if name in fields:
            fields |= {f"{name}_{language}": {"type": "string"} for language in TRANSLATED}


class Translated(Model):
    """Where one of `TEXT_FIELDS` holds a `Text`, the JSON has it in each language: `message_zh`.

    One answer thereby serves every reader, as the status that all consoles share must.
    """

    model_config = ConfigDict(json_schema_extra=_describe_translations)

    @model_validator(mode="before")
    @classmethod
    def _gather_translations(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.keys() <= cls.model_fields.keys():
            return given
        fields = dict(given)
        for name in TEXT_FIELDS:
            # Of any language, since the sender may have catalogues that we lack.
            keys = [k for k in given if k.startswith(f"{name}_") and k not in cls.model_fields]
            if keys and isinstance(given.get(name), str):
                fields[name] = text = Text(given[name])
                text._received = {key.removeprefix(f"{name}_"): fields.pop(key) for key in keys}
        return fields

    @field_validator(*TEXT_FIELDS, mode="wrap", check_fields=False)
    @classmethod
    def _keep_text(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        return value if isinstance(value, Text) else validate(value)

    @model_serializer(mode="wrap")
    def _add_translations(self, serialise: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # a return type would replace the schema
        fields = serialise(self)
        return fields | {
            f"{name}_{language}": value.within(language)
            for name in TEXT_FIELDS
            if name in fields and isinstance(value := getattr(self, name), Text)
            for language in TRANSLATED
        }
