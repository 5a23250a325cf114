from umi_daemon.cli.options import ConfigFile


def serve(config: ConfigFile) -> None:
    """Run the daemon."""
    from umi_daemon import app
    from umi_daemon.model.config import Config
    from umi_daemon.model.files import read_toml

    app.serve(read_toml(config, Config))
