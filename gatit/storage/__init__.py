"""Local and S3 paths, and the MLflow store and registry."""
