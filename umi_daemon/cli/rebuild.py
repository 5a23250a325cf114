from contextlib import closing

from typer import echo

from umi_daemon.cli.options import ConfigFile
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError, InvalidInputError


def rebuild(config: ConfigFile) -> None:
    """Make the catalog again from the files in the data folder. Stop the daemon first."""
    from umi_daemon.catalog.catalog import Catalog
    from umi_daemon.cli.data_folders import require_own
    from umi_daemon.model.layers import load_layers

    layers = load_layers(config)
    if layers.lacks_disk:
        raise ConflictError("disk_missing", "the data disk is not connected; plug it in")
    data_dir = layers.config.data_dir
    if not (data_dir / "projects").is_dir():
        raise InvalidInputError("invalid_file", f"{config}: data_dir: {data_dir} holds no projects")
    require_own(data_dir)
    with closing(Catalog.open(data_dir, Clock(), rebuild=True)) as catalog:
        for problem in catalog.problems:
            echo(f"Could not use {problem}", err=True)
        projects = catalog.projects.list().items
        for project in projects:
            episodes = project.counts.episodes + project.counts.discarded
            echo(f"{project.name}: tasks {project.tasks}, episodes {episodes}")
        echo(f"Rebuilt: projects {len(projects)}, unusable files {len(catalog.problems)}")
