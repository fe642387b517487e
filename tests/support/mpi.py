"""Real MPI ranks on this host, from the mpich wheel, that talk only through memory and loopback."""

import sys
from pathlib import Path

MPIEXEC = Path(sys.executable).with_name("mpiexec")


def loopback_command(ranks, command):
    settings = ["env", "UCX_TLS=self,sm", "MPIR_CVAR_CH4_NETMOD=ucx"]
    local = ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
    return [*settings, str(MPIEXEC), *local, "-n", str(ranks), *command]
