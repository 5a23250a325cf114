from umi_daemon.cli.options import ConfigFile


def fleet(config: ConfigFile) -> None:
    """Keep the ledger of a fleet of backpacks, and serve its page."""
    from umi_daemon.fleet import server
    from umi_daemon.model.files import read_toml

    server.serve(read_toml(config, server.FleetConfig))
