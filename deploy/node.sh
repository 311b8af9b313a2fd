#!/usr/bin/env bash
# What the cluster launcher runs on each node; see cluster.yaml.
#   node.sh install               gatit, in a virtual environment
#   node.sh configure STORAGE     the variables that every later command sees
#   node.sh mlflow DATABASE       the MLflow server, on the head. DATABASE is a URI, or an AWS secret's name
#   node.sh join HEAD             point a worker at that server
set -euo pipefail
source_folder=$(cd "$(dirname "$0")/.." && pwd)
read -r _ _ address _ <<<"$SSH_CONNECTION"  # the one that the launcher reaches this node by

remember() {
    touch ~/.gatit-env ~/.bashrc
    sed -i "/^export $1=/d" ~/.gatit-env
    printf 'export %s=%q\n' "$1" "$2" >>~/.gatit-env
    export "$1=$2"
    grep -q gatit-env ~/.bashrc || echo '. ~/.gatit-env' >>~/.bashrc
}

database_uri() {
    [[ $1 == *://* ]] && echo "$1" && return
    python - "$1" <<'PYTHON'
import json, os, sys, urllib.parse
import boto3, yaml

region = yaml.safe_load(open(os.path.expanduser("~/ray_bootstrap_config.yaml")))["provider"]["region"]
secret = json.loads(boto3.client("secretsmanager", region).get_secret_value(SecretId=sys.argv[1])["SecretString"])
secret["password"] = urllib.parse.quote(secret["password"], safe="")
print("postgresql+psycopg2://{username}:{password}@{host}:{port}/{dbname}?sslmode=require".format(**secret))
PYTHON
}

mlflow_answers() {
    curl --silent --fail --noproxy '*' --output /dev/null "$MLFLOW_TRACKING_URI/health"
}

start_mlflow() {
    mlflow_answers && return
    local uri
    uri=$(database_uri "$1")
    # Through the environment, since other users can read a command line.
    MLFLOW_BACKEND_STORE_URI=$uri MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
        setsid nohup mlflow server --host "$address" --port 5000 --workers 1 \
        --allowed-hosts "$address:5000,localhost:5000,127.0.0.1:5000" \
        --no-serve-artifacts --default-artifact-root "$GATIT_STORAGE/mlflow" >~/mlflow.log 2>&1 </dev/null &
    for _ in $(seq 180); do
        mlflow_answers && return
        sleep 1
    done
    echo "MLflow did not start; see ~/mlflow.log on the head." >&2
    return 1
}

case $1 in
install)
    python3 -m venv ~/gatit-venv
    ~/gatit-venv/bin/pip install --quiet --constraint "$source_folder/constraints.txt" \
        --editable "$source_folder" psycopg2-binary
    remember PATH "$HOME/gatit-venv/bin:${PATH//$HOME\/gatit-venv\/bin:/}"
    ;;
configure)
    remember GATIT_NODE_ADDRESS "$address"
    remember GATIT_STORAGE "$2"
    remember GATIT_CONFIG "$2/config/train.yaml"
    remember GATIT_SEARCH_SPACE "$2/config/search_space.yaml"
    remember GATIT_SERVE_CONFIG "$2/config/config.yaml"
    remember RAY_USAGE_STATS_ENABLED 0
    remember RAY_USAGE_STATS_REPORT_URL disabled
    remember MLFLOW_DISABLE_TELEMETRY true
    remember MLFLOW_MODEL_CATALOG_URI ""
    remember HF_HUB_DISABLE_TELEMETRY 1
    ;;
mlflow)
    remember MLFLOW_TRACKING_URI "http://$address:5000"
    start_mlflow "$2"
    ;;
join)
    remember MLFLOW_TRACKING_URI "http://$2:5000"
    ;;
*)
    echo "Unknown step '$1'." >&2
    exit 2
    ;;
esac
