"""Resources and search spaces, decided before anything runs."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatit import GatitError
from gatit.cluster.resources import Node, Workers, plan_workers
from gatit.cluster.search_space import check_space, default_space, is_whole, read_space, shard_variants
from gatit.config import Settings
from gatit.settings.cluster import ClusterSettings


@pytest.mark.parametrize(
    ("nodes", "asked", "expected"),
    [
        ([Node(8)], {}, Workers(1, 8, False, 1)),
        ([Node(8)], {"workers": 3}, Workers(3, 2, False, 1)),
        ([Node(1)], {"workers": 2, "cpus_per_worker": 0.5}, Workers(2, 0.5, False, 1)),
        ([Node(8), Node(48, 4)], {}, Workers(4, 12, True, 1)),
        ([Node(8), Node(48, 4)], {"workers": 1}, Workers(1, 12, True, 4)),
        ([Node(8, 1)], {"gpu": False}, Workers(1, 8, False, 1)),
    ],
)
def test_workers_divide_the_cluster(nodes, asked, expected):
    assert plan_workers(ClusterSettings(**asked), nodes) == expected


@given(st.lists(st.builds(Node, st.integers(0, 9), st.integers(0, 4)), min_size=1, max_size=4), st.integers(1, 9))
def test_a_plan_fits_or_is_refused_because_none_would(nodes, count):
    has_gpus = any(node.gpus for node in nodes)
    if count > sum(min(node.cpus, node.gpus) if has_gpus else node.cpus for node in nodes):
        with pytest.raises(GatitError, match=r"CPU|GPU"):
            plan_workers(ClusterSettings(workers=count), nodes)
        return
    plan = plan_workers(ClusterSettings(workers=count), nodes)
    room = [min(node.cpus // plan.cpus, node.gpus if has_gpus else 9) for node in nodes]
    assert sum(room) >= plan.count * plan.groups >= count


def test_the_shipped_space_is_the_default_one():
    assert read_space(str(Path(__file__).parents[2] / "tune" / "search_space.yaml")) == default_space(Settings())


def test_a_range_is_whole_only_for_a_setting_that_is():
    space = check_space({"model.omega1": {"low": 0, "high": 1}, "training.epochs": {"low": 1, "high": 3}}, Settings())
    assert [is_whole(key, values, Settings()) for key, values in space.items()] == [False, True]


def test_only_settings_that_shape_the_shards_multiply_them():
    space = check_space({"features.max_nodes": [20, 50], "model.dropout": [0.1, 0.2]}, Settings())
    assert shard_variants(space, Settings()) == [{"features.max_nodes": 20}, {"features.max_nodes": 50}]
    with pytest.raises(GatitError, match="list the values"):
        shard_variants(check_space({"features.max_nodes": {"low": 9, "high": 50}}, Settings()), Settings())


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        (None, "maps settings"),
        ({"model.dropuot": [0.1]}, "no setting 'model.dropuot'"),
        ({"model.dropout": {"low": 0, "high": 2}}, "'model.dropout' is not valid"),
        ({"model.dropout": {"low": 0.3, "high": 0.1}}, "low below high"),
        ({"model.dropout": []}, "no value"),
        ({"data.split_seed": [1, 2]}, "cannot be searched"),
    ],
)
def test_a_bad_space_is_named(space, cause):
    with pytest.raises(GatitError, match=cause):
        check_space(space, Settings())
