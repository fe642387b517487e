#!/usr/bin/env bash
# Runs the main jobs and a sample of the kernels' tests as another platform would, on x86-64 Linux.
#
#   scripts/emulate.sh windows|arm [PYTEST ARGUMENTS]
#
# It needs micromamba and uv, and Debian's wine and wine64, or qemu-user-static and libc6-arm64-cross.
set -euo pipefail
cd "$(dirname "$0")/.."
platform=${1:?name a platform: windows or arm}
shift
home=${NETRUNNER_EMULATION:-$PWD/build/emulation}/$platform

install() { # conda's name for the platform, uv's, the folder for packages, and more conda packages
  [ -d "$home/python" ] ||
    micromamba create -qy -p "$home/python" --platform "$1" -c conda-forge python=3.11 "${@:4}"
  uv pip install -q --python-platform "$2" --python-version 3.11 --only-binary :all: \
    --target "$home/python/$3" -r pyproject.toml --extra tune pytest pandas openpyxl
}

case $platform in
windows)
  install win-64 x86_64-pc-windows-msvc Lib/site-packages
  export WINEPREFIX=$home/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b"
  export WINEPATH="Z:$home/python/Library/bin"
  if [ ! -d "$WINEPREFIX" ]; then
    wine winecfg -v win10
    # Packages written in Rust take random numbers from a library that wine 8 lacks.
    printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$home/random.def"
    ld -m i386pep --shared -e 0 "$home/random.def" -o "$home/python/bcryptprimitives.dll"
  fi
  python=(wine "$home/python/python.exe")
  ;;
arm)
  install linux-aarch64 aarch64-manylinux_2_28 lib/python3.11/site-packages libstdcxx
  # The processes that Python starts go through this too.
  cat >"$home/python/bin/emulated" <<END
#!/bin/sh
exec qemu-aarch64-static -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "\$0" "$home/python/bin/python3.11" "\$@"
END
  chmod +x "$home/python/bin/emulated"
  python=("$home/python/bin/emulated")
  ;;
*)
  echo "the platform is windows or arm" >&2
  exit 2
  ;;
esac

[ $# -gt 0 ] || set -- tests/test_jobs.py tests/test_cpu_backend.py -k "jobs or (float32 and 1)"
unset PYTHONPATH
# Python under wine can't start with a file as a standard stream, so all three are pipes.
true | NETRUNNER_CACHE=$home/cache "${python[@]}" -m pytest -q -p no:cacheprovider "$@" 2>&1 | cat
