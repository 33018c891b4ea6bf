#!/usr/bin/env bash
# Builds RADV from Debian's Mesa 26 with the default recipe, and checks the steps of docs/guide/a-days-work.md.
# It needs what `scripts/install.sh mesa` installs.
set -euo pipefail

# shellcheck source=scripts/studies.sh
source "$(dirname "$0")/studies.sh"

readonly SCHEDULER=src/amd/compiler/aco_scheduler.cpp
readonly MACRO=LDS_MAX_MOVES

set_macro() {
  sed -i "s|^\(#define $MACRO  *\).*|\1$1|" "$repo/$SCHEDULER"
}

# wait_for COUNT PATTERN FILE: waits until the watch has written that many such lines.
wait_for() {
  until (($(grep --count "$2" "$3") >= $1)); do
    kill -0 "$watch" || die "the watch has ended; see $log"
    sleep 0.05
  done
}

study_watch() {
  out=$work/output/watch.txt log=$work/output/watch.log
  truncate --size 0 "$out" "$log"
  "$shaderstat" compare --watch --repo "$repo" >"$out" 2>"$log" &
  watch=$!
  trap 'kill "$watch"' EXIT
  wait_for 1 '^watching for' "$log"
  local blocks start=$EPOCHREALTIME
  blocks=$(grep --count '^Totals from' "$out")
  # A comment that differs from run to run, so that no cache has the build.
  set_macro "2 /* $start */"
  wait_for $((blocks + 1)) '^Totals from' "$out"
  printf '\nfrom the save to the first block: %.1f s\n' "$(awk "BEGIN { print $EPOCHREALTIME - $start }")"
  wait_for 2 '^watching for' "$log"
  printf 'and to the exact one: %.1f s\n' "$(awk "BEGIN { print $EPOCHREALTIME - $start }")"
  kill "$watch"
  trap - EXIT
  tail --lines 40 "$out"
  check "the save changes what the last turn found" says '^Since the turn before, [1-9]'
}

(($# <= 1)) || die "usage: $0 [WORK_FOLDER]"
work=$(realpath -m "${1:-$project/target/case-studies/mesa26}")
repo=$work/repo

mkdir -p "$work/output"
import_mesa_26
cd "$work"
cat >shaderstat.toml <<EOF
[defaults]
corpus = ["$project/assets/corpus.foz"${CAPTURES:+, \"$(realpath "$CAPTURES")\"}]
gpu = "navi21"
base = "rev:main"
head = "worktree"
EOF

set_macro 4
study worktree 0 compare --format commit
check "the edit affects some shaders" says '^Totals from [1-9]'
check "the driver is Mesa 26" says '^head: radv, Mesa 26\..* with uncommitted edits' "$log"
study_watch

set_macro 4
study sweep 0 sweep --try-define $MACRO=0,8,32,64
check "the value of the base changes nothing" says "^$MACRO=32 +0 "
check "a best value is marked" says "^$MACRO=.*\*"

git -C "$repo" commit --quiet --all --signoff --message "aco/sched: move fewer instructions past LDS loads"
study stale 1 series main..tune --check
study amend 0 series main..tune --amend
git -C "$repo" log -1 --format=%B | tee "$out"
check "the message has the block" says '^Totals from [1-9]'
study amended 0 series main..tune --check
conclude
