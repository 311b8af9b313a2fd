"""Batches, the training step and loop, metrics, thresholds and calibration."""
