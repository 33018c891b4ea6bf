#!/usr/bin/env bash
# Unpacks into DIR the Meson, libdrm and glslang that Mesa 26 needs and Debian 12 lacks, and replaces nothing.
# The default build of a revision looks in DIR/bin and DIR/pkgconfig. Usage: scripts/mesa-tools.sh DIR
set -euo pipefail

root=${1:?usage: scripts/mesa-tools.sh DIR}
"$(dirname "$0")/test-drivers.sh" "$root" glslang backports
backports=$root/backports/usr libraries=$root/glslang/usr/lib/x86_64-linux-gnu
mkdir -p "$root/bin" "$root/pkgconfig"
for name in libdrm libdrm_amdgpu; do
  sed "s|=/usr|=$backports|" "$backports/lib/x86_64-linux-gnu/pkgconfig/$name.pc" >"$root/pkgconfig/$name.pc"
done
cat >"$root/bin/meson" <<EOF
#!/usr/bin/python3
import sys
sys.path.insert(0, "$backports/lib/python3/dist-packages")
from mesonbuild.mesonmain import main
sys.exit(main())
EOF
cat >"$root/bin/glslangValidator" <<EOF
#!/bin/sh
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$root/glslang/usr/bin/glslang" "\$@"
EOF
chmod 755 "$root"/bin/*
