# shellcheck shell=bash
# What the scripts of the case studies share. Each sets $work and $repo.
# shellcheck disable=SC2154

die() {
  echo "error: $*" >&2
  exit 2
}

shaderstat=$(command -v "${SHADERSTAT:-shaderstat}") || die "cannot find shaderstat; set SHADERSTAT to the binary"
shaderstat=$(realpath "$shaderstat")
project=$(realpath "$(dirname "$0")/..")
unpacked=${SHADERSTAT_TEST_DRIVERS:-$project/target/drivers}
checks=0
failures=()

# Makes $repo a repository of Debian's Mesa 26, on a new branch named tune.
import_mesa_26() {
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  export GIT_{AUTHOR,COMMITTER}_NAME="Case studies" GIT_{AUTHOR,COMMITTER}_EMAIL=""
  if [[ ! -d $repo ]]; then
    "$project/scripts/test-drivers.sh" "$unpacked" source26
    rm -rf "$repo.new"
    mkdir "$repo.new"
    tar --extract --file "$unpacked"/source26/mesa_*.orig.tar.xz --directory "$repo.new" --strip-components 1
    git -C "$repo.new" init --quiet --initial-branch main
    git -C "$repo.new" -c core.safecrlf=false add --all --force
    git -C "$repo.new" commit --quiet --message "Import Debian's Mesa 26"
    mv "$repo.new" "$repo"
  fi
  git -C "$repo" checkout --quiet --force -B tune main
}

# study NAME STATUS ARGUMENT...: runs shaderstat, which must exit with STATUS.
# Its stdout is shown, and kept with its stderr for the checks that follow.
study() {
  local name=$1 expected=$2 status=0
  shift 2
  out=$work/output/$name.txt
  log=$work/output/$name.log
  printf '\n$ shaderstat %s\n' "$*"
  { "$shaderstat" "$@" --repo "$repo" --gpu "${gpu:-navi21}" 2>&1 >"$out" | tee "$log" >&2; } || status=$?
  cat "$out"
  ((status < 2)) || die "shaderstat stopped with status $status"
  check "exits with status $expected" test "$status" = "$expected"
}

# check CLAIM COMMAND...
check() {
  checks=$((checks + 1))
  if "${@:2}"; then
    echo "ok: $1"
  else
    echo "FAILED: $1"
    failures+=("$(basename "$out"): $1")
  fi
}

says() {
  grep --quiet --extended-regexp "$1" "${2:-$out}"
}

never_says() {
  ! says "$@"
}

# Fails if any check did.
conclude() {
  printf '\n%d of %d checks passed; the output is in %s\n' $((checks - ${#failures[@]})) "$checks" "$work/output"
  for failure in "${failures[@]}"; do
    echo "FAILED: $failure"
  done
  ((${#failures[@]} == 0))
}
