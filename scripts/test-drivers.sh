#!/usr/bin/env bash
# Unpacks what the tests need beside the system's Mesa, and installs nothing:
#
#   DIR/mesa25      Mesa from bookworm-backports, which runs on the system's libraries
#   DIR/mesa26      Mesa from trixie-backports, with all its libraries and a Vulkan 1.4 loader
#   DIR/validation  Khronos's validation layer from trixie, which runs on mesa26's libraries
#   DIR/glslang     glslang from trixie, with all its libraries
#
# With names after DIR, it unpacks those instead. Building Mesa takes these too:
#
#   DIR/source22    The upstream archive in the source package of Debian 12's Mesa
#   DIR/source26    The same for the Mesa of trixie-backports
#   DIR/backports   Meson and libdrm from bookworm-backports
#   DIR/spirv       SPIRV-Tools and the SPIR-V headers from trixie
#   DIR/translator  The upstream archive of trixie's SPIR-V translator for LLVM 19
#   DIR/bindgen     bindgen and cbindgen from trixie, which run on glslang's libraries
#
# A folder that is complete is left alone. Needs Debian 12 on x86-64, and no root.
set -euo pipefail

# Marks a folder as complete. Those with the mark `.complete` lack OpenGL, and are replaced.
readonly MARK=.complete-2

die() {
  echo "test-drivers.sh: $*" >&2
  exit 2
}

# The mirror that this system's own packages come from.
find_mirror() {
  [[ $(dpkg --print-architecture 2>/dev/null) == amd64 ]] ||
    die "the test drivers are Debian packages for x86-64; use Debian 12, in a container if need be"
  # shellcheck disable=SC2016 # apt expands the field, not the shell
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || die "apt knows no Debian mirror; use Debian, in a container if need be, and run 'apt-get update' first"
}

# Points apt at a state of its own in $work, with the packages of release $1 and its backports.
# It takes those in the dpkg status file $2 to be present. With a $3, it knows their sources too.
private_apt() {
  mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/none"
  cat >"$work/debian.list" <<EOF
deb $mirror $1 main
deb $mirror $1-backports main
${3:+deb-src $mirror $1 main}
${3:+deb-src $mirror $1-backports main}
EOF
  cat >"$work/apt.conf" <<EOF
Dir::Etc { SourceList "$work/debian.list"; SourceParts "$work/none"; };
Dir::State { Lists "$work/lists"; Status "$2"; };
Dir::Cache "$work";
APT { Sandbox::User "$(id -un)"; Install-Recommends "false"; Default-Release "$1-backports"; };
Acquire { Languages "none"; Retries "3"; };
// Nothing is installed, so another apt that is at work need not be waited for.
Debug::NoLocking "true";
EOF
  apt=(apt-get --config-file "$work/apt.conf" -qq --yes)
  "${apt[@]}" update --error-on=any
}

fetch_mesa() {
  private_apt "$@"
  "${apt[@]}" --download-only install mesa-vulkan-drivers mesa-drm-shim libegl-mesa0 libegl1 libgbm1
}

# Fetches from release $1 the packages that follow it, without those that they depend on.
fetch_packages() {
  private_apt "$1" /dev/null
  (cd "$work/archives" && "${apt[@]}" download "${@:2}")
}

# Fetches the source package $2 from release $1.
fetch_source() {
  private_apt "$1" /dev/null sources
  mkdir "$work/tree"
  (cd "$work/tree" && "${apt[@]}" --download-only --only-source source "$2")
}

fetch_glslang() {
  private_apt trixie /dev/null
  "${apt[@]}" --download-only install glslang-tools
}

# Fills DIR/$1 with the packages that the rest of the arguments fetch. It appears whole or not at all.
provide() {
  local name=$1 package
  shift
  [[ -e $root/$name/$MARK ]] && return
  echo "Unpacking $name into $root" >&2
  [[ $mirror ]] || find_mirror
  work=$(mktemp -d "$root/.$name.XXXXXX")
  "$@"
  for package in "$work"/archives/*.deb; do
    [[ ! -e $package ]] || dpkg-deb --extract "$package" "$work/tree"
  done
  touch "$work/tree/$MARK"
  [[ ! -e $root/$name/.complete ]] || rm -rf "${root:?}/$name"
  mv --no-target-directory "$work/tree" "$root/$name" ||
    die "$root/$name is incomplete; remove it and run this again"
  rm -rf "$work"
}

(($# >= 1)) || die "usage: scripts/test-drivers.sh DIR [NAME...]"
mkdir -p "$1"
root=$(realpath "$1")
mirror='' work=''
trap 'rm -rf "$work"' EXIT
# Two runs on one folder take turns.
exec {lock}<"$root"
flock "$lock"

shift
(($# > 0)) || set -- mesa25 mesa26 validation glslang
for name; do
  case $name in
    mesa25) provide "$name" fetch_mesa bookworm /var/lib/dpkg/status ;;
    mesa26) provide "$name" fetch_mesa trixie /dev/null ;;
    validation) provide "$name" fetch_packages trixie vulkan-validationlayers ;;
    source22) provide "$name" fetch_source bookworm mesa/bookworm ;;
    source26) provide "$name" fetch_source trixie mesa ;;
    glslang) provide "$name" fetch_glslang ;;
    backports) provide "$name" fetch_packages bookworm meson libdrm-dev libdrm2 libdrm-amdgpu1 ;;
    spirv) provide "$name" fetch_packages trixie spirv-tools spirv-headers ;;
    translator) provide "$name" fetch_source trixie spirv-llvm-translator-19/trixie ;;
    bindgen) provide "$name" fetch_packages trixie bindgen cbindgen ;;
    *) die "there is nothing named '$name' to unpack" ;;
  esac
done
