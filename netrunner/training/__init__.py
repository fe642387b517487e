"""Training in memory (`fit`), its schedules and MPI; and in `run/`, training into a folder."""
