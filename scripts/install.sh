#!/usr/bin/env bash
# Installs the packages that a job needs and this machine lacks, after saying which.
# Usage: scripts/install.sh run|drivers|test|lint|bench|slurm|mesa [VENDOR]...
# `drivers` also unpacks the drivers of every vendor that Debian packages, for this user.
# `mesa` is for building the drivers of the vendors that follow it, or of `all`, or else of AMD.
set -euo pipefail

readonly VENDORS="adreno amd apple broadcom intel mali nvidia powervr vivante"
readonly TOOLS=/usr/local/lib/shaderstat

is_debian_12() {
  grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release
}

# The release of LLVM to build Mesa with. It must have a SPIR-V translator, which Debian 12 gets from mesa-tools.sh.
llvm_release() {
  local newest
  is_debian_12 || newest=$(apt-cache pkgnames libllvmspirvlib- 2>/dev/null | grep -o '[0-9]\+' | sort -n | tail -n1) || true
  echo "${newest:-19}"
}

# What compiles the kernels that some drivers have in OpenCL C.
packages_for_kernels() {
  local llvm
  llvm=$(llvm_release)
  echo "llvm-$llvm-dev clang-$llvm libclang-$llvm-dev libclang-cpp$llvm-dev libclc-$llvm libclc-$llvm-dev"
  if is_debian_12; then echo cmake binutils; else echo "libllvmspirvlib-$llvm-dev"; fi
}

packages_for() {
  case $1 in
    run) echo gcc libc6-dev libvulkan1 mesa-vulkan-drivers
      # The package's name follows its version, and the workers can do without it.
      if is_debian_12; then echo libmimalloc2.0; else apt-cache pkgnames libmimalloc 2>/dev/null | grep -x 'libmimalloc[0-9.]*' || true; fi ;;
    shaders) echo glslang-tools ;;
    test) packages_for run; packages_for shaders; echo spirv-tools git gdb binutils python3-mako chromium bsdutils meson ninja-build pkg-config util-linux xz-utils ;;
    drivers) packages_for run; packages_for shaders
      echo git g++ pkg-config meson ninja-build python3-mako python3-yaml python3-packaging libdrm-dev libexpat1-dev \
        zlib1g-dev bison flex xz-utils ;;
    lint) echo shellcheck ;;
    bench) packages_for run; packages_for shaders; echo time python3 spirv-tools chromium ;;
    mesa) packages_for run; packages_for shaders
      echo git g++ ccache dpkg-dev pkg-config meson ninja-build python3-mako python3-yaml python3-packaging libdrm-dev \
        libelf-dev libexpat1-dev zlib1g-dev bison flex patch xz-utils spirv-tools ;;
    amd) echo "llvm-$(llvm_release)-dev" ;;
    adreno) echo libarchive-dev libxml2-dev ;;
    apple | intel | mali | powervr) packages_for_kernels ;;
    nvidia) packages_for_kernels; is_debian_12 || echo bindgen cbindgen ;;
    vivante) echo python3-pycparser ;;
    broadcom) ;;
    slurm) echo slurmctld slurmd slurm-client ;;
    *) echo "install.sh: there is no job or vendor named '$1'; the vendors are $VENDORS" >&2; return 2 ;;
  esac
}

# Whether one of the words in $1 is among the jobs.
is_asked_for() {
  local word
  for word in $1; do
    [[ " ${jobs[*]} " != *" $word "* ]] || return 0
  done
  return 1
}

jobs=()
for job in "${@,,}"; do
  [[ $job != all ]] || job=$VENDORS
  read -r -a words <<<"$job"
  jobs+=("${words[@]}")
done
if is_asked_for "$VENDORS"; then
  jobs+=(mesa)
elif is_asked_for mesa; then
  jobs+=(amd)
fi

list=$(for job in "${jobs[@]}"; do packages_for "$job" || exit; done | tr ' ' '\n' | sort -u)
mapfile -t wanted <<<"$list"

if ! command -v cargo >/dev/null; then
  echo "install.sh: Rust is missing; install it from https://rustup.rs" >&2
  exit 2
fi
if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
  echo "This needs your system's packages for what Debian calls: ${wanted[*]}" >&2
  exit 0
fi

# Mesa 26 has no stand-in for AMD GPUs but the shim.
mesa=$(apt-cache policy mesa-vulkan-drivers 2>/dev/null | sed -n 's/^ *\(Installed\|Candidate\): \([0-9]\)/\2/p' | head -n1)
if [[ ${wanted[*]} == *mesa-vulkan-drivers* ]] && dpkg --compare-versions "${mesa:-0}" ge 26; then
  wanted+=(mesa-drm-shim)
fi

missing=()
for package in "${wanted[@]}"; do
  # Ubuntu has Chromium only as a snap. Without it, the page's tests are ignored.
  [[ $package == chromium ]] && grep -qs '^ID=ubuntu' /etc/os-release && continue
  dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
done

# Some of Debian 12's tools are too old for today's Mesa. Each part is known by the file that it makes last.
parts=()
if is_asked_for "mesa drivers" && is_debian_12 && [[ $(dpkg --print-architecture) == amd64 ]]; then
  [[ -x $TOOLS/bin/glslangValidator ]] || parts+=(base)
  [[ -e $TOOLS/pkgconfig/LLVMSPIRVLib.pc ]] || ! is_asked_for "apple intel mali nvidia powervr" || parts+=(clc)
  [[ -x $TOOLS/bin/cbindgen ]] || ! is_asked_for nvidia || parts+=(rust)
fi

install_as_root() {
  local as_root=()
  if ((EUID != 0)); then
    as_root=(sudo)
    command -v sudo >/dev/null || { echo "install.sh: as root, run: $0 ${jobs[*]}" >&2; exit 2; }
  fi
  # One unreachable repository need not stop the install.
  "${as_root[@]}" apt-get -qq update || true
  if [[ ${missing[*]} ]]; then
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends install "${missing[@]}" >/dev/null
  fi
  [[ ! ${parts[*]} ]] || "${as_root[@]}" "$(dirname "$0")/mesa-tools.sh" "$TOOLS" "${parts[@]}"
}

[[ ! ${missing[*]}${parts[*]} ]] || install_as_root
! is_asked_for drivers || "$(dirname "$0")/user-drivers.sh" "$TOOLS"
