"""Runs a model on data: predictions, scores beside naive baselines, reports and plots."""
