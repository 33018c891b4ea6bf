# shellcheck shell=bash
# What the scripts of the case studies share. Each sets $work and $repo.
# shellcheck disable=SC2154

die() {
  echo "error: $*" >&2
  exit 2
}

shaderstat=$(command -v "${SHADERSTAT:-shaderstat}") || die "cannot find shaderstat; set SHADERSTAT to the binary"
shaderstat=$(realpath "$shaderstat")
checks=0
failures=()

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
