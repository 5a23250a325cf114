from contextlib import closing

from typer import echo

from umi_daemon.cli.options import ConfigFile
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import InvalidInputError


def rebuild(config: ConfigFile) -> None:
    """Make the catalog again from the files in the data folder. Stop the daemon first."""
    from umi_daemon.catalog.catalog import Catalog
    from umi_daemon.model.config import Config
    from umi_daemon.model.files import read_toml

    data_dir = read_toml(config, Config).data_dir
    if not (data_dir / "projects").is_dir():
        raise InvalidInputError("invalid_file", f"{config}: data_dir: {data_dir} holds no projects")
    with closing(Catalog.open(data_dir, Clock(), rebuild=True)) as catalog:
        for problem in catalog.problems:
            echo(f"Could not use {problem}", err=True)
        projects = catalog.projects.list().items
        for project in projects:
            episodes = project.counts.episodes + project.counts.discarded
            echo(f"{project.name}: tasks {project.tasks}, episodes {episodes}")
        echo(f"Rebuilt: projects {len(projects)}, unusable files {len(catalog.problems)}")
