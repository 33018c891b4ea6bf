#!/usr/bin/env bash
# Puts into DIR the tools that Mesa 26 needs and Debian 12 lacks, and replaces nothing of the system's.
# The default build of a revision looks in DIR/bin and DIR/pkgconfig.
#
#   base  Meson, libdrm and glslang, for every driver
#   clc   SPIRV-Tools and the SPIR-V translator for LLVM 19, for the drivers that compile OpenCL C
#   rust  bindgen and cbindgen, for NVK
#
# Usage: scripts/mesa-tools.sh DIR PART...
set -euo pipefail

root=${1:?usage: scripts/mesa-tools.sh DIR PART...}
shift
readonly LIBRARIES=usr/lib/x86_64-linux-gnu
work=''
trap 'rm -rf "$work"' EXIT

unpack() {
  "$(dirname "$0")/test-drivers.sh" "$root" "$@"
  mkdir -p "$root/bin" "$root/pkgconfig"
}

# Makes the command $1 run the program $2 from trixie, on the C library that came with glslang.
wrap() {
  local libraries=$root/glslang/$LIBRARIES
  cat >"$root/bin/$1" <<END
#!/bin/sh
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$2" "\$@"
END
  chmod 755 "$root/bin/$1"
}

# Lets pkg-config find the library $2 in the unpacked folder $1.
register() {
  sed "s|=/usr|=$root/$1/usr|" "$root/$1/$LIBRARIES/pkgconfig/$2.pc" >"$root/pkgconfig/$2.pc"
}

add_base() {
  unpack glslang backports
  register backports libdrm
  register backports libdrm_amdgpu
  cat >"$root/bin/meson" <<END
#!/usr/bin/python3
import sys
sys.path.insert(0, "$root/backports/usr/lib/python3/dist-packages")
from mesonbuild.mesonmain import main
sys.exit(main())
END
  chmod 755 "$root/bin/meson"
  wrap glslangValidator "$root/glslang/usr/bin/glslang"
}

add_clc() {
  unpack spirv translator
  add_spirv_tools
  add_translator
}

# trixie's static libraries call C23's strtol, which Debian 12's C library lacks. It differs from
# the older one only in reading numbers such as 0b101.
add_spirv_tools() {
  local renames=() name library
  for name in strtol strtoll strtoul strtoull; do
    renames+=(--redefine-sym "__isoc23_$name=$name")
  done
  for library in "$root/spirv/$LIBRARIES"/*.a; do
    objcopy "${renames[@]}" "$library"
  done
  register spirv SPIRV-Tools
}

# Debian 12 has the translator only up to LLVM 15, which is too old for AMD's drivers. With this
# one, a single build holds every vendor's drivers. It translates few kernels, so it is not optimised.
add_translator() {
  echo "Building the SPIR-V translator for LLVM 19, which takes a few minutes" >&2
  work=$(mktemp -d)
  tar -x -f "$root"/translator/*.orig.tar.?z -C "$work" --strip-components 1
  {
    cmake -S "$work" -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-DNDEBUG \
      -DLLVM_DIR="$(llvm-config-19 --cmakedir)" -DLLVM_EXTERNAL_SPIRV_HEADERS_SOURCE_DIR="$root/spirv/usr" \
      -DLLVM_SPIRV_INCLUDE_TESTS=OFF && ninja -C "$work/build" LLVMSPIRVLib
  } >"$work/log" 2>&1 || { tail -n 30 "$work/log" >&2; exit 2; }
  install -D -m 644 -t "$root/translator/include/LLVMSPIRVLib" "$work"/include/LLVMSPIRV*
  install -D -m 644 -t "$root/translator/lib" "$work/build/lib/SPIRV/libLLVMSPIRVLib.a"
  sed "s|^prefix=.*|prefix=$root/translator|" "$work/build/LLVMSPIRVLib.pc" >"$root/pkgconfig/LLVMSPIRVLib.pc"
}

add_rust() {
  unpack glslang bindgen
  wrap bindgen "$root/bindgen/usr/bin/bindgen"
  wrap cbindgen "$root/bindgen/usr/bin/cbindgen"
}

for part; do
  case $part in
    base) add_base ;;
    clc) add_clc ;;
    rust) add_rust ;;
    *) echo "mesa-tools.sh: there is no part named '$part'" >&2; exit 2 ;;
  esac
done
