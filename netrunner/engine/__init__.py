"""Runs a network on a back end: batches in; outputs, losses, gradients and updates out."""
