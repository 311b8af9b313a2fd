# Your own machines, reached by SSH. docs/on-premises.md is the guide. Replace each FILL-IN value, and run
#   RAY_UP_enable_autoscaler_v2=0 ray up deploy/on-premises.yaml
# from the root of the checkout; without the variable, no worker starts.
cluster_name: gatit

provider:
  type: local
  head_ip: FILL-IN-HEAD
  worker_ips: [FILL-IN-WORKER]

auth:
  ssh_user: FILL-IN-USER
  ssh_private_key: FILL-IN-KEY-FILE

# Only these leave your machine. `ray submit` does not send them again: after changing them, run `ray up`.
file_mounts:
  ~/gatit-source/gatit: gatit
  ~/gatit-source/deploy/node.sh: deploy/node.sh
  ~/gatit-source/pyproject.toml: pyproject.toml
  ~/gatit-source/constraints.txt: constraints.txt
  ~/gatit-source/README.md: README.md
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - bash ~/gatit-source/deploy/node.sh install
  - bash ~/gatit-source/deploy/node.sh configure FILL-IN-STORAGE  # s3://BUCKET, or a folder that every machine mounts

head_start_ray_commands:
  - bash ~/gatit-source/deploy/node.sh mlflow sqlite:///$HOME/mlflow.db
  - ray stop
  - >-
    ulimit -n $(ulimit -Hn); ray start --head --node-ip-address=$GATIT_NODE_ADDRESS --port=6379
    --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - bash ~/gatit-source/deploy/node.sh join $RAY_HEAD_IP
  - ray stop
  - ulimit -n $(ulimit -Hn); ray start --node-ip-address=$GATIT_NODE_ADDRESS --address=$RAY_HEAD_IP:6379
