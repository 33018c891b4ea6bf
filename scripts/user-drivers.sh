#!/usr/bin/env bash
# Unpacks Debian's Mesa 26 where shaderstat looks for it, and adds the one shim that Debian does not package, Intel's.
# `scripts/install.sh drivers` calls it, once the tools for that build are there.
set -euo pipefail

readonly SHIM=libintel_noop_drm_shim.so
root=${XDG_DATA_HOME:-$HOME/.local/share}/shaderstat/drivers
libraries=$root/mesa26/usr/lib/x86_64-linux-gnu
tools=${1:?usage: scripts/user-drivers.sh TOOLS_FOLDER}
unpack=$(dirname "$0")/test-drivers.sh

"$unpack" "$root" mesa26
if [[ ! -e $libraries/$SHIM ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  "$unpack" "$work" source26
  echo "Building the stand-in for Intel's GPUs, which takes a minute" >&2
  tar -x -f "$work"/source26/mesa_*.orig.tar.xz -C "$work" --strip-components 1
  # A version manager's Python may lack the modules that the packages have brought.
  export PATH=$tools/bin:/usr/bin:/bin PKG_CONFIG_PATH=$tools/pkgconfig
  {
    meson setup "$work/build" "$work" --buildtype plain --auto-features disabled -Dexpat=enabled -Dzlib=enabled \
      -Dvulkan-drivers= -Dgallium-drivers= -Dplatforms= -Dglx=disabled -Dopengl=false -Dtools=drm-shim,intel &&
      ninja -C "$work/build" "src/intel/tools/$SHIM"
  } >"$work/log" 2>&1 || { tail -n 30 "$work/log" >&2; exit 2; }
  cp "$work/build/src/intel/tools/$SHIM" "$libraries/.$SHIM"
  mv "$libraries/.$SHIM" "$libraries/$SHIM"
fi
echo "The drivers are in $root. shaderstat now takes them for every --gpu; removing that folder undoes this." >&2
