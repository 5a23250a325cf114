"""Of a URDF's XML, the few attributes that say how it moves. Nothing outside the text is read."""

import json
import re
from dataclasses import dataclass, field
from xml.sax import ContentHandler, SAXParseException
from xml.sax.saxutils import quoteattr
from xml.sax.xmlreader import AttributesImpl

import defusedxml.sax
from defusedxml import DefusedXmlException

from umi_daemon.model.arm import MAX_URDF_BYTES
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.text import Text

MAX_PARTS = 1000  # links, and again joints; a humanoid with hands has under 200
MAX_DEPTH = 64
MAX_VALUE_LENGTH = 200

# A joint's elements, and their attributes.
KEPT = {
    "parent": ("link",),
    "child": ("link",),
    "origin": ("xyz", "rpy"),
    "axis": ("xyz",),
    "limit": ("lower", "upper", "effort", "velocity"),
    "mimic": ("joint", "multiplier", "offset"),
}
OTHER_FORMATS = {"sdf": "SDF", "mujoco": "MJCF", "COLLADA": "COLLADA"}
# ROS allows `--` in a comment, and a comment before the declaration, which XML does not.
# A DOCTYPE that declares nothing is passed over too, and so is any file that it names.
SKIPPED = re.compile(
    r"<!--.*?(?:-->|\Z)|<\?xml\s.*?(?:\?>|\Z)|<!DOCTYPE[^<>\[]*+(?:\[\s*+\]\s*+)?>", re.DOTALL
)
DECLARED_ENCODING = re.compile(rb"""encoding=["']([\w-]+)""")
XACRO_VALUE = re.compile(r"\$[{(]")

IS_XACRO = Text(
    "This is a xacro file, which is not a URDF yet. Expand it first, as in: "
    "xacro arm.urdf.xacro > arm.urdf"
)
TOO_LARGE = Text(
    "A URDF may have up to {megabytes} MB, {parts} links and {parts} joints. Give one that holds "
    "only the robot.",
    megabytes=MAX_URDF_BYTES // 10**6,
    parts=MAX_PARTS,
)

Attributes = dict[str, str]


def invalid_urdf(message: Text) -> InvalidInputError:
    return InvalidInputError("invalid_urdf", message)


@dataclass
class JointElement:
    name: str
    kind: str
    parts: dict[str, Attributes] = field(default_factory=dict)

    def get(self, part: str, attribute: str, default: str = "") -> str:
        return self.parts.get(part, {}).get(attribute, "").strip() or default


@dataclass
class Outline:
    name: str = ""
    links: list[str] = field(default_factory=list)
    joints: list[JointElement] = field(default_factory=list)

    def as_urdf(self) -> str:
        """With no meshes, masses or comments, and so with none of its author's paths."""
        lines = [f"<robot name={quoteattr(self.name)}>"]
        lines += [f"<link name={quoteattr(link)}/>" for link in self.links]
        for joint in self.joints:
            parts = "".join(f"<{tag}{_written(values)}/>" for tag, values in joint.parts.items())
            lines += [f"<joint{_written({'name': joint.name, 'type': joint.kind})}>{parts}</joint>"]
        return "\n".join([*lines, "</robot>\n"])


def _written(attributes: Attributes) -> str:
    return "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())


def decoded(content: bytes) -> str:
    """By its byte order mark or its declaration. A stray byte in a comment does no harm."""
    if len(content) > MAX_URDF_BYTES:
        raise invalid_urdf(TOO_LARGE)
    try:
        return content.decode(json.detect_encoding(content))  # XML begins with ASCII too
    except UnicodeDecodeError:
        declared = DECLARED_ENCODING.search(content[:200])
    try:
        return content.decode(declared[1].decode() if declared else "utf-8", "replace")
    except (LookupError, UnicodeError):
        return content.decode("utf-8", "replace")


def outline_of(text: str) -> Outline:
    reader = _Reader()
    plain = SKIPPED.sub(lambda skipped: "\n" * skipped[0].count("\n"), text.lstrip("\ufeff"))
    try:
        # With no namespaces, since many a URDF has a prefix that it never declares.
        defusedxml.sax.parseString(plain.encode(errors="replace"), reader, forbid_dtd=True)
    except DefusedXmlException:
        raise invalid_urdf(
            Text(
                "The URDF has a DOCTYPE, and entities are never expanded. Write their values in "
                "place, and remove the DOCTYPE."
            )
        ) from None
    except SAXParseException as error:
        raise invalid_urdf(
            Text(
                "This is not a URDF, or its XML is broken at line {line} ({reason}). Correct it "
                "there, or give the arm's .urdf file.",
                line=error.getLineNumber(),
                reason=error.getMessage(),
            )
        ) from None
    return reader.outline


class _Reader(ContentHandler):
    """Takes only the links and joints directly under the root. Transmissions name joints too."""

    def __init__(self) -> None:
        super().__init__()
        self.outline = Outline()
        self._open: list[str] = []
        self._prefix = ""

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        if name.startswith("xacro:"):
            raise invalid_urdf(IS_XACRO)
        if not self._open:
            self._prefix = name[: name.find(":") + 1]
        self._open.append(name.removeprefix(self._prefix))
        outline = self.outline
        match self._open:
            case ["robot"]:
                outline.name = attrs.get("name", "")[:MAX_VALUE_LENGTH]
            case [other]:
                raise invalid_urdf(_not_a_urdf(other))
            case [_, "link"]:
                outline.links.append(_value(attrs, "name"))
            case [_, "joint"]:
                outline.joints.append(JointElement(_value(attrs, "name"), _value(attrs, "type")))
            case [_, "joint", part] if part in KEPT:
                kept = {key: _value(attrs, key) for key in KEPT[part] if key in attrs}
                outline.joints[-1].parts.setdefault(part, kept)
        if max(len(outline.links), len(outline.joints)) > MAX_PARTS or self._open[MAX_DEPTH:]:
            raise invalid_urdf(TOO_LARGE)

    def endElement(self, name: str) -> None:
        self._open.pop()


def _not_a_urdf(root: str) -> Text:
    if root not in OTHER_FORMATS:
        return Text("This is not a URDF, which begins with <robot>. Give the arm's .urdf file.")
    return Text(
        "This is {format}, and not a URDF. Give the arm's .urdf file, or convert this one.",
        format=OTHER_FORMATS[root],
    )


def _value(attributes: AttributesImpl, key: str) -> str:
    value = attributes.get(key, "").strip()
    if XACRO_VALUE.search(value):
        raise invalid_urdf(IS_XACRO)
    if key not in ("name", "link", "joint"):
        value = " ".join(value.split())
    if len(value) > MAX_VALUE_LENGTH or not value.isprintable():
        raise invalid_urdf(
            Text(
                "The URDF's “{value}” is longer than {length} characters, or has one that cannot "
                "be shown. Change it.",
                value="".join(c if c.isprintable() else "?" for c in value[:40]),
                length=MAX_VALUE_LENGTH,
            )
        )
    return value
