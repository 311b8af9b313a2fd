# What serve/deploy.py deploys. docs/serving.md is the guide; a misspelt key is refused.
serve:
  model: models:/gatit@champion  # pinned to its version when it is deployed

  host: 127.0.0.1  # any other address needs an API key in GATIT_API_KEY
  port: 8000
  # tls_certificate: /etc/gatit/certificate.pem
  # tls_key: /etc/gatit/key.pem

  min_replicas: 1
  max_replicas: 4
  replica_gpus: 0.25  # ignored where the cluster can have no GPU
  replica_cpus: 0.25
  upscale_seconds: 30
  downscale_seconds: 300

  batch_tokens: 8192
  replica_requests: 32
  queued_requests: 64
  max_records: 256
  max_characters: 100000
  max_body_bytes: 4000000
  timeout_seconds: 120
