import ast
import json
import pickle
import re
import subprocess
import sys
from string import Formatter

import pytest
from pydantic import ValidationError

from tests.support.german import GERMAN_PO
from tools.update_messages import ROOT, forms, messages_in_source, read_catalogue
from umi_daemon.control.messages import Refusal
from umi_daemon.control.notices import Notice
from umi_daemon.control.preferences import Choices, Preferences
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.slots import Side
from umi_daemon.model.text import LOCALES, TRANSLATED, find_language, joined

FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
# What these say reaches only a terminal, a script or the log.
TERMINAL_ONLY = (
    *("cli/", "client/", "collect/", "doctor/", "fit/", "sim/", "web/pairing.py"),
    *("recording/repair.py", "catalog/reconcile.py", "export/prepare/cluster.py", "export/s3.py"),
)
STARTUP_CODES = {"cannot_listen", "console_not_built", "folder_in_use", "invalid_config"}
OFFLINE = Refusal.GRIPPER_OFFLINE.value.trouble.format(side=Side.LEFT.text)


@pytest.fixture(scope="module")
def source():
    return messages_in_source()


def placeholders(template):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalogue_translates_every_message_and_holds_no_other(source, language):
    """If this fails, run `make messages`, and translate what it leaves empty or marks fuzzy."""
    catalogue = [message for message in read_catalogue(language) if message.id]
    assert {(m.context, m.id) for m in catalogue} == {(m.context, m.id) for m in source if m.id}
    assert [m.id for m in catalogue if m.fuzzy or not all(forms(m.string))] == []
    for message in catalogue:
        wanted = placeholders(forms(message.id)[-1])
        *for_few, for_many = map(placeholders, forms(message.string))
        assert for_many == wanted and all(each <= wanted for each in for_few), message.id


def test_the_source_holds_no_chinese():
    files = [*ROOT.glob("umi_daemon/**/*.py"), *ROOT.glob("console/src/**/*.ts*")]
    assert [
        path for path in files if re.search("[\u3000-\u9fff\uff00-\uffef]", path.read_text())
    ] == []


def plain_messages(tree):
    """The codes of errors and findings whose message is written as a string, and not a `Text`."""
    for function in (node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)):
        assigned = {}
        for node in sorted(ast.walk(function), key=lambda node: getattr(node, "lineno", 0)):
            match node:
                case ast.Assign(targets=[ast.Name(name)], value=value):
                    assigned[name] = value
                    continue
                case ast.Call(ast.Name(name), [ast.Constant(code), message]) if "Error" in name:
                    pass
                case ast.Call(
                    ast.Name("Finding"),
                    keywords=[ast.keyword(value=ast.Constant(code)), ast.keyword(value=message)],
                ):
                    pass
                case _:
                    continue
            written = assigned.get(message.id) if isinstance(message, ast.Name) else message
            if isinstance(written, ast.Constant | ast.JoinedStr):
                yield code


def test_every_error_that_a_console_can_show_is_a_text():
    plain = {
        (name, code)
        for path in LOCALES.parent.rglob("*.py")
        if not (name := path.relative_to(LOCALES.parent).as_posix()).startswith(TERMINAL_ONLY)
        for code in plain_messages(ast.parse(path.read_text()))
        if code not in STARTUP_CODES
    }
    assert plain == set()
    assert [*plain_messages(ast.parse("def f(x): m = f'{x}'; raise AnError('a', m)"))] == ["a"]


def test_a_text_is_its_english_and_translates_the_texts_among_its_values():
    assert OFFLINE == OFFLINE.within("en") == "The left gripper does not answer."
    assert OFFLINE.within("zh") == "左夹爪没有响应。"
    assert joined([OFFLINE, "left"]).within("zh") == "左夹爪没有响应。，left"
    assert joined([]).within("zh") == ""


@pytest.mark.parametrize("name", ["left", "{count}", "{0.__class__", ""])
def test_what_a_user_typed_is_neither_translated_nor_read_as_a_template(name):
    text = Refusal.TARGET_REACHED.value.trouble.format(name=name, count=3, target=3)
    assert text.within("zh").startswith(f"任务 {name} 已达到目标（3/3）")


def test_an_error_from_another_process_can_still_be_translated():
    error = pickle.loads(pickle.dumps(ConflictError("grippers", OFFLINE)))
    assert error.message.within("zh") == "左夹爪没有响应。"


def test_json_carries_each_language_there_and_back():
    sent = Notice(code="grippers", message=OFFLINE).model_dump_json()
    fields = json.loads(sent)
    assert (fields["message"], fields["message_zh"]) == (OFFLINE, "左夹爪没有响应。")
    assert Notice.model_validate_json(sent).model_dump_json() == sent
    assert Notice(**fields, message_xx="from a backpack with more catalogues").message == OFFLINE
    with pytest.raises(ValidationError):
        Notice(**fields, mesage="misspelt")


@pytest.mark.parametrize(
    ("tag", "language"), [("zh", "zh"), (" ZH-cn", "zh"), ("en-GB", "en"), ("xx", None), ("", None)]
)
def test_a_language_is_found_by_its_tag(tag, language):
    assert find_language(tag) == language


def test_a_language_with_no_catalogue_cannot_be_chosen_but_a_stored_one_loads():
    with pytest.raises(ValidationError, match="choose one of en, "):
        Preferences(language="xx")
    assert Choices(language="xx").language == "en"
    assert Choices(language="zh").language == "zh"


USE_GERMAN = """
from umi_daemon.control.messages import Prompt, Refusal
from umi_daemon.control.notices import Notice
from umi_daemon.control.preferences import Preferences
from umi_daemon.devices.voice.sounds import voice_of
from umi_daemon.model.text import Text

german = Preferences(language="de-AT").language
print(voice_of(german))
print(Notice(code="", message=Prompt.STARTED.value).model_dump()["message_de"])
for count in (1, 2):
    print(Text.plural("{count} episode", "{count} episodes", count).within(german))
print(Refusal.NO_TASK.value.trouble.within(german))
print(Refusal.CAMERAS_OFFLINE.value.trouble.format(cameras="top").within(german))
"""


def test_a_new_language_is_one_file_and_english_stands_in_where_it_is_unsound(tmp_path):
    """The console's half of this is in tests/console/test_packaging.py."""
    locales = tmp_path / "umi_daemon/locales"
    locales.mkdir(parents=True)
    (locales / "de.po").write_text(GERMAN_PO)
    for part in LOCALES.parent.iterdir():
        if part != LOCALES:
            (locales.parent / part.name).symlink_to(part)
    said = subprocess.check_output([sys.executable, "-c", USE_GERMAN], cwd=tmp_path, text=True)
    assert said.splitlines() == [
        *("de", "Aufnahme läuft.", "1 Folge", "2 Folgen"),
        *("No task is selected.", "No picture from top."),
    ]
