#!/usr/bin/env bash
# Checks a wheel as a user would get it: in a new environment, outside the checkout.
# usage: check_wheel.sh PYTHON WHEEL [REQUIREMENT...]
# PYTHON needs auditwheel. The requirements are installed with the wheel, as in "numpy==2.0.*".
set -euo pipefail
python=$(realpath --no-symlinks "$(command -v "$1")")
wheel=$(realpath "$2")
shift 2

fail() {
    echo "$(basename "$wheel"): $1" >&2
    exit 1
}

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH

"$python" -m zipfile --extract "$wheel" contents
for file in py.typed _core.pyi; do
    [[ -f contents/gpuarr/$file ]] || fail "lacks $file"
done

# NVIDIA's libraries are opened on first use, so that the import works on any machine.
linked=$(LC_ALL=C readelf --dynamic contents/gpuarr/_core.*.so | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p')
if others=$(grep -Ev '^(libc|libm|libdl|libpthread|ld-linux.*)\.so' <<<"$linked"); then
    fail "links more than the C library: $others"
fi

audit=$("$python" -m auditwheel show "$wheel" | tr '\n' ' ')
grep -Eo 'is consistent with +the following platform tag: +"manylinux\w+"' <<<"$audit" ||
    fail "suits no manylinux platform: $audit"

"$python" -m venv --without-pip environment
"$python" -m pip --python environment/bin/python --disable-pip-version-check --quiet \
    install --no-compile "$wheel" "$@"
environment/bin/python -m gpuarr info
environment/bin/python -m gpuarr demo
