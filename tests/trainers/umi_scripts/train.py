"""Stands in for UMI's train.py: it starts hydra in the same way, and prints the configuration."""

import json

import hydra
from omegaconf import OmegaConf


@hydra.main(version_base=None, config_path="config")
def main(config):
    OmegaConf.resolve(config)
    print(json.dumps(OmegaConf.to_container(config)))


if __name__ == "__main__":
    main()
