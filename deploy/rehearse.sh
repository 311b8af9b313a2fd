#!/usr/bin/env bash
# Rehearse the cluster on one Linux machine, as root, with gatit's environment active:
#   deploy/rehearse.sh [unshared] [train] [lost-node] [sweep] [batch] [serve]      (default: all)
# A head and a worker each get their own network, processes and disk, and share nothing but an S3 server.
# All of it lives in namespaces with no uplink, which vanish when the script ends. Needs sshd, rsync and moto.
set -euo pipefail
self=$(realpath "$0")
cd "$(dirname "$self")/.."
laptop=10.77.0.1 head=10.77.0.2 worker=10.77.0.3
encoder=google/bert_uncased_L-2_H-128_A-2
export RAY_UP_enable_autoscaler_v2=0 RAY_USAGE_STATS_ENABLED=0 OMP_NUM_THREADS=1

# Make the machine's disk read-only, and give this namespace a /tmp and a home of its own.
private_disk() {
    mount -t tmpfs tmpfs /mnt
    mkdir -m 700 /mnt/{home,upper,work}
    mount -t overlay overlay -o lowerdir=/tmp,upperdir=/mnt/upper,workdir=/mnt/work /tmp
    mount -t tmpfs tmpfs /dev/shm
    mount -t tmpfs tmpfs /run
    mount -o remount,bind,ro /
    rm -rf /tmp/ray
    sed 's|^\(root:[^:]*:0:0:[^:]*\):[^:]*|\1:/mnt/home|' /etc/passwd >/mnt/passwd
    mount --bind /mnt/passwd /etc/passwd
    export HOME=/mnt/home
}

be_node() {
    local name=$1 public_key environment
    public_key=$(cat /mnt/key.pub) environment=$(cat /mnt/environment)
    private_disk
    hostname "$name"
    printf '127.0.0.1 localhost\n%s head\n%s worker\n' $head $worker >/mnt/hosts
    mount --bind /mnt/hosts /etc/hosts
    until ip link show eth0 &>/dev/null; do sleep 0.1; done
    ip address add "${!name}/24" dev eth0 && ip link set eth0 up && ip link set lo up
    echo "$environment" >~/.bashrc
    echo "$public_key" >/mnt/authorized
    ssh-keygen -q -t ed25519 -N "" -f /mnt/host_key
    mkdir /run/sshd
    /usr/sbin/sshd -D -f /dev/null -h /mnt/host_key -o AuthorizedKeysFile=/mnt/authorized -o StrictModes=no -o UsePAM=yes &
    wait  # as process 1, this shell reaps the node's orphans
}

start_node() {
    unshare --net --mount --uts --pid --fork --mount-proc "$self" --node "$1" &
    until [[ $(readlink /proc/$!/ns/net) != $(readlink /proc/self/ns/net) ]]; do sleep 0.1; done
    ip link add "$1" type veth peer name eth0 netns $!
    ip link set "$1" master switch up
}

set_up() {
    local weights=$1
    private_disk
    ip link set lo up
    ip link add switch type bridge && ip address add $laptop/24 dev switch && ip link set switch up
    ssh-keygen -q -t ed25519 -N "" -f /mnt/key
    cat >/mnt/environment <<ENVIRONMENT
export PATH=$(dirname "$(command -v ray)"):\$PATH HF_HUB_OFFLINE=1 AWS_EC2_METADATA_DISABLED=true
export AWS_ENDPOINT_URL=http://$laptop:9000 AWS_ACCESS_KEY_ID=rehearsal AWS_SECRET_ACCESS_KEY=rehearsal
ENVIRONMENT
    source /mnt/environment
    unset RAY_ADDRESS MLFLOW_TRACKING_URI GATIT_HOME {http,https}_proxy {HTTP,HTTPS}_PROXY
    echo 'export PYTHONPATH=~/gatit-source' >>/mnt/environment
    moto_server --host $laptop --port 9000 &>/mnt/s3.log &
    start_node head
    start_node worker
    until curl --silent --output /dev/null "$AWS_ENDPOINT_URL"; do sleep 0.5; done
    python - "$weights" <<'PYTHON'
import sys
from pathlib import Path

import boto3

from gatit.storage import paths
from gatit.synthetic import write_cohort

boto3.client("s3").create_bucket(Bucket="rehearsal")
write_cohort(Path("/mnt/cohort"), records=300)
paths.copy("/mnt/cohort", "s3://rehearsal/data")
for file in filter(Path.is_file, Path(sys.argv[1]).iterdir()):
    paths.copy(file, f"s3://rehearsal/encoder/{file.name}")
paths.copy("tune/search_space.yaml", "s3://rehearsal/config/search_space.yaml")
paths.copy("serve/config.yaml", "s3://rehearsal/config/config.yaml")
settings = b"""
records: s3://rehearsal/data/records.csv
graph: s3://rehearsal/data/graph
model: {encoder: s3://rehearsal/encoder}
training: {epochs: 2}
cluster: {workers: 2}
"""
paths.write_bytes("s3://rehearsal/config/train.yaml", settings)
PYTHON
    # With no uplink, the nodes borrow this environment's packages. One CPU each puts one worker on each node.
    sed -e "s/FILL-IN-HEAD/$head/; s/FILL-IN-WORKER/$worker/; s/FILL-IN-USER/root/; s|FILL-IN-KEY-FILE|/mnt/key|" \
        -e "s|FILL-IN-STORAGE|s3://rehearsal|; /node.sh install/d; s/ray start/ray start --num-cpus=1/" \
        deploy/on-premises.yaml >/mnt/cluster.yaml
    step "ray up"
    ray up --yes /mnt/cluster.yaml &>/mnt/up.log || { cat /mnt/up.log; exit 1; }
    until [[ $(on $head ray list nodes --filter state=ALIVE --format json | grep -o node_ip | wc -l) == 2 ]]; do sleep 3; done
}

on() { ssh -i /mnt/key -o StrictHostKeyChecking=no -o LogLevel=ERROR "root@$1" "${@:2}"; }
step() { printf '\n=== %s (at %d s)\n' "$*" $SECONDS; }
expect() { grep -q -- "$1" /mnt/last.log || { echo "FAILED: expected '$1'"; exit 1; }; }
submit() {
    step "ray submit cluster.yaml $*"
    ray submit --log-style pretty /mnt/cluster.yaml "$@" 2>&1 </dev/null | tee /mnt/last.log
}

rehearse_unshared() {
    submit pipelines/train.py -- --set cluster.storage=/mnt/home/mine || true
    expect "does not share the storage"
}

rehearse_train() {
    submit pipelines/preprocess.py
    submit pipelines/train.py
    expect "Reusing the shards"
    expect "Training on 2 workers"
    expect "Registered models:/gatit/"
}

rehearse_lost-node() {
    : >/mnt/last.log
    { until grep -q "Epoch 1:" /mnt/last.log; do sleep 0.2; done; on $worker ray stop --force &>/dev/null; } &
    submit pipelines/train.py -- --epochs 4 --set training.batch_size=2 --set training.patience=4
    expect "Epoch 4:"
    expect "Registered models:/gatit/"
}

rehearse_sweep() {
    submit tune/sweep.py -- --trials 2
    expect "Trial 2 ended"
    expect "Registered models:/gatit/"
}

rehearse_batch() {
    submit pipelines/predict.py -- models:/gatit@champion s3://rehearsal/data/records.csv --out s3://rehearsal/out.parquet
    expect "Wrote 300 results"
    submit pipelines/evaluate.py -- models:/gatit@champion s3://rehearsal/data/records.csv --out s3://rehearsal/report
    expect "report.html"
}

rehearse_serve() {
    submit serve/deploy.py
    step "POST /v1/diagnose"
    on $head curl --silent --fail-with-body --json @- http://127.0.0.1:8000/v1/diagnose \
        <<<'{"records": [{"text": "Wheezing and chest tightness."}], "top_k": 1}' | tee /mnt/last.log
    expect '"probability"'
}

case ${1:-} in
--node)
    be_node "$2"
    ;;
--inside)
    set_up "$2"
    for name in "${@:3}"; do "rehearse_$name"; done
    step "The rehearsal passed"
    ;;
*)
    (($#)) || set -- unshared train lost-node sweep batch serve
    weights=$(python -c "from huggingface_hub import snapshot_download as get
print(get('$encoder', allow_patterns=['*.json', '*.txt', '*.safetensors']))")
    exec unshare --net --mount --pid --fork --kill-child --mount-proc "$self" --inside "$weights" "$@"
    ;;
esac
