# A CPU head and autoscaled GPU workers on AWS. docs/cluster.md is the guide.
# Create the stack in deploy/aws-stack.yaml first, then replace each FILL-IN value below.
cluster_name: gatit
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: FILL-IN-REGION
  use_internal_ips: true  # reach the nodes by their private addresses
  cache_stopped_nodes: false  # terminate nodes, so that no disk with records is left behind

auth:
  ssh_user: ubuntu
  ssh_private_key: FILL-IN-KEY-FILE

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 8}
    node_config: &node
      InstanceType: m7i.2xlarge
      ImageId: FILL-IN-IMAGE  # a Deep Learning Base GPU AMI on Ubuntu 24.04
      KeyName: FILL-IN-KEY-PAIR
      SubnetIds: [FILL-IN-SUBNET]  # a private one, so that no node gets a public address
      SecurityGroupIds: [FILL-IN-SECURITY-GROUP]  # without one, Ray opens SSH to the world
      IamInstanceProfile: {Name: gatit-head}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g6.2xlarge
      IamInstanceProfile: {Name: gatit-worker}

# Only these leave your machine. `ray submit` does not send them again: after changing them, run `ray up`.
file_mounts:
  ~/gatit-source/gatit: gatit
  ~/gatit-source/deploy/node.sh: deploy/node.sh
  ~/gatit-source/pyproject.toml: pyproject.toml
  ~/gatit-source/constraints.txt: constraints.txt
  ~/gatit-source/README.md: README.md
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update && sudo apt-get -o DPkg::Lock::Timeout=600 install -y python3-venv
  - bash ~/gatit-source/deploy/node.sh install
  - bash ~/gatit-source/deploy/node.sh configure s3://FILL-IN-BUCKET
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - bash ~/gatit-source/deploy/node.sh mlflow gatit-mlflow-database
  - ray stop
  - >-
    ulimit -n $(ulimit -Hn); ray start --head --node-ip-address=$GATIT_NODE_ADDRESS --port=6379
    --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - bash ~/gatit-source/deploy/node.sh join $RAY_HEAD_IP
  - ray stop
  - ulimit -n $(ulimit -Hn); ray start --node-ip-address=$GATIT_NODE_ADDRESS --address=$RAY_HEAD_IP:6379
