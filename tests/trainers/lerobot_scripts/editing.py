"""The tools behind `lerobot-edit-dataset`. Each returns the folder that it wrote."""

from lerobot.datasets import dataset_tools
from reading import load


def split(root, episodes, out):
    dataset_tools.split_dataset(load(root), {out.name: episodes}, out.parent)
    return out


def delete(root, episodes, out):
    dataset_tools.delete_episodes(load(root), episodes, out, "local/deleted")
    return out


def merge(roots, out):
    dataset_tools.merge_datasets([load(root) for root in roots], "local/merged", out)
    return out


def remove_feature(root, key, out):
    dataset_tools.remove_feature(load(root), key, out, "local/removed")
    return out
