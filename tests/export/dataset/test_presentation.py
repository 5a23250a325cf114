"""What a dataset's owner says of it: its licence, its description and its takes' tags."""

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.export.dataset.test_card import MARKUP
from tests.export.dataset.test_existing import again, notices
from tests.support.datasets import export, meta
from tests.support.formats import edit, lines, read_training_mcap, write_take
from tests.support.pages import Page


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path, 0)


def card(out):
    """Its front matter, and its body as a page."""
    _, front, body = (out / "README.md").read_text("utf-8").split("---\n", 2)
    out.with_name("card.html").write_text(MarkdownIt("js-default", {"html": True}).render(body))
    return yaml.safe_load(front), Page(out.with_name("card.html"))


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("Apache-2.0", {"license": "apache-2.0"}),
        ("CC BY 4.0", {"license": "cc-by-4.0"}),
        ("ACME: internal\nuse #1", {"license": "other", "license_name": "acme-internal-use-1"}),
        ("2.0", {"license": "other", "license_name": "2.0"}),
        ("MIT, 仅限研究", {"license": "other"}),
    ],
)
def test_any_licence_gives_front_matter_that_the_hub_accepts(take, out, typed, keys):
    export([take], out, license=typed)
    front, page = card(out)
    assert {key: value for key, value in front.items() if key.startswith("license")} == keys
    assert page.texts[page.texts.index("Licence") + 1] == " ".join(typed.split())


def test_a_description_keeps_its_lines_and_stays_text(take, out):
    typed = f"{MARKUP}\n---\n- one\r\n\n\n1. two\n===\n    ```"
    export([take], out)
    plain = card(out)[1].tags
    export([take], out, description=typed)
    page = card(out)[1]
    said = [line.strip() for line in typed.splitlines() if line]
    assert page.texts[1 : 1 + len(said)] == said
    assert sorted(page.tags) == sorted([*plain, "p", "p", *["br"] * (len(said) - 2)])
    report = Page(out / "report.html")
    assert "script" not in report.tags and any(text.startswith(MARKUP) for text in report.texts)


def test_they_stay_until_they_are_changed_or_emptied(take, tmp_path, out):
    export([take], out, license="mit", description="Cups")
    export([take, write_take(tmp_path, 1)], out)
    again([take], out, {}, replace=True)
    assert (card(out)[0]["license"], card(out)[1].texts[1]) == ("mit", "Cups")
    export([take], out, license="cc0-1.0")
    assert (card(out)[0]["license"], card(out)[1].texts[1]) == ("cc0-1.0", "Cups")
    export([take], out, license="", description="")
    assert "license" not in card(out)[0] and card(out)[1].texts[1].startswith("Demonstrations")


def test_a_card_that_was_edited_stays_and_the_export_says_how_to_get_the_licence(take, out):
    export([take], out)
    (out / "README.md").write_text("Mine")
    assert "delete it" in notices(export([take], out, license="mit"))["card_edited"]
    assert (out / "README.md").read_text() == "Mine"
    (out / "README.md").unlink()
    export([take], out)
    assert card(out)[0]["license"] == "mit"


def test_tags_are_beside_the_review_and_change_with_no_encoding(take, out, layout):
    export([take], out, **layout)
    edit(take, tags=["dim", "<b>"])
    assert again([take], out, layout)[1] == 0
    assert meta(out, "xumi_collection_devices")["episodes"][0]["tags"] == ["dim", "<b>"]
    assert "dim: 1, <b>: 1" in card(out)[1].texts
    if layout["format"] == "lerobot-v2.1":
        assert lines(out, "episodes")[0]["tags"] == ["dim", "<b>"]
    if layout["format"] == "mcap":
        assert '["dim","<b>"]' in read_training_mcap(out / "e0.train.mcap")[0]["umi.train"]["facts"]
