# What pipelines/train.py, pipelines/preprocess.py and tune/sweep.py use when given no records.
# docs/settings.md lists every setting.
# On a cluster, the copy on S3 counts: aws s3 cp pipelines/configs/train.yaml s3://BUCKET/config/

records:  # FILL IN: a file, or a folder with train.* and valid.*, such as s3://BUCKET/data/records.parquet
graph: icd10cm  # or a graph folder
name: gatit

model:
  kind: gatit

cluster:
  workers: null  # one per GPU that the cluster can start
