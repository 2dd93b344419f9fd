"""The simple Bayesian network that links signal classes to land covers."""

import torch
from torch import Tensor


def class_given_cluster(membership_sums: Tensor) -> Tensor:
    """P(class | cluster) as (classes, clusters), from the sum of each class's sample memberships.

    A class's mean membership is P(cluster | class). Classes are equally likely beforehand, because the size of a
    drawn sample says nothing about the land.
    """
    cluster_given_class = membership_sums / membership_sums.sum(1, keepdim=True).clamp_min(1e-30)
    return (cluster_given_class / cluster_given_class.sum(0).clamp_min(1e-30)).float()


def mixed(table: Tensor, memberships: Tensor) -> Tensor:
    """The table's columns, weighted by each pixel's memberships. For P(class | cluster) these are its posteriors."""
    return torch.einsum("ck,khw->chw", table.to(memberships.device), memberships)
