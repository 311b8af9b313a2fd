"""The model folder, the predictor, evidence and reports."""
