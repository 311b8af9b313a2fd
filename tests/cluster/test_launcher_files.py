import copy
import json
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
import yaml
from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler._private.util import prepare_config, validate_config

from gatit.cluster.resources import Node, launcher_nodes
from gatit.config import parse_settings
from tests.cluster.support import free_port, server

ROOT = Path(__file__).parents[2]
AWS = yaml.safe_load((ROOT / "cluster.yaml").read_text())


@pytest.mark.parametrize("file", ["cluster.yaml", "deploy/on-premises.yaml"])
def test_ray_accepts_the_file_and_it_sends_only_what_exists(file):
    config = yaml.safe_load((ROOT / file).read_text())
    validate_config(prepare_config(copy.deepcopy(config)))
    assert all(source != "." and (ROOT / source).exists() for source in config["file_mounts"].values())
    assert "0.0.0.0" not in json.dumps(prepare_config(config))


def test_the_autoscalers_nodes_count_before_they_start():
    assert launcher_nodes(prepare_config(copy.deepcopy(AWS))) == [Node(8), *[Node(8, 1)] * 4]


def test_the_shipped_settings_are_valid_and_ask_for_records():
    assert parse_settings((ROOT / "pipelines/configs/train.yaml").read_text()).records is None
    result = subprocess.run([sys.executable, "pipelines/train.py"], cwd=ROOT, capture_output=True, text=True)
    assert "Using pipelines/configs/train.yaml, last changed" in result.stdout
    assert "Name the records" in result.stderr


def test_rays_aws_provider_starts_private_nodes_and_creates_no_role_or_group(monkeypatch):
    """Against moto's imitation of EC2, on loopback."""
    with server("moto.server", port=free_port()) as endpoint:
        for name, value in {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b"}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
        ec2, iam = boto3.client("ec2", "eu-west-1"), boto3.client("iam", "eu-west-1")
        vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        values = {
            "REGION": "eu-west-1",
            "SUBNET": ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"],
            "SECURITY-GROUP": ec2.create_security_group(GroupName="g", Description="g", VpcId=vpc)["GroupId"],
            "IMAGE": ec2.describe_images()["Images"][0]["ImageId"],
            "KEY-PAIR": ec2.create_key_pair(KeyName="key")["KeyName"],
        }
        for profile in ("gatit-head", "gatit-worker"):
            assert f"InstanceProfileName: {profile}" in (ROOT / "deploy/aws-stack.yaml").read_text()
            iam.create_instance_profile(InstanceProfileName=profile)
        text = (ROOT / "cluster.yaml").read_text()
        for name, value in values.items():
            text = text.replace(f"FILL-IN-{name}", value)
        groups = ec2.describe_security_groups()["SecurityGroups"]

        config = AWSNodeProvider.bootstrap_config(prepare_config(yaml.safe_load(text)))
        for kind in config["available_node_types"].values():
            AWSNodeProvider(config["provider"], "gatit").create_node(kind["node_config"], {}, 1)

        nodes = [node for group in ec2.describe_instances()["Reservations"] for node in group["Instances"]]
        assert {node["IamInstanceProfile"]["Arn"].rpartition("/")[2] for node in nodes} == {
            "gatit-head",
            "gatit-worker",
        }
        assert not any(node.get("PublicIpAddress") for node in nodes)
        assert [volume["Encrypted"] for volume in ec2.describe_volumes()["Volumes"]] == [True, True]
        assert ec2.describe_security_groups()["SecurityGroups"] == groups
        assert iam.list_roles()["Roles"] == []
