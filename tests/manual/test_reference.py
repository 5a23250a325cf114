import pytest

from tools.write_reference import fields, pages
from umi_daemon.model.base import Model


def test_the_generated_pages_are_up_to_date():
    for path, text in pages().items():
        assert path.read_text() == text, f"{path.name} is stale: run `make docs`"


def test_a_key_without_a_description_stops_the_generator():
    class Settings(Model):
        colour: str

    with pytest.raises(SystemExit, match="colour of Settings needs a description"):
        fields(Settings)
