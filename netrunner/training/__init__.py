"""The training loop, schedules, checkpoints, run folders and MPI."""
