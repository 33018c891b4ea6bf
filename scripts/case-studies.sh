#!/usr/bin/env bash
# Replays five Mesa commits on Debian 12's Mesa 22.3.6 and checks what shaderstat says of them.
# docs/development/case-studies.md walks through the results.
set -euo pipefail

usage="usage: $0 PATCH_FOLDER [WORK_FOLDER]

  PATCH_FOLDER  the five commits as text files, named as in docs/development/case-studies.md
  WORK_FOLDER   keeps Mesa's repository and each command's output (default: target/case-studies)
  SHADERSTAT    the binary to check (default: shaderstat, from PATH)
  CAPTURES      Sascha Willems's captures (default: PATCH_FOLDER/../fossils/sascha-willems)"

readonly MESA_VERSION=22.3.6
readonly SHADERS=corpus/mesa-commits

readonly PHI=nir-remove-phis-with-undef
readonly SPLIT=nir-split-vars-complex-uses
readonly REMAT=nir-remat-derefs-after-shader-calls
readonly JUMP=nir-no-code-after-break-continue
readonly SPILL=aco-spill-merge-block-candidates

readonly NIR=src/compiler/nir
readonly SHADER_CALLS=$NIR/nir_lower_shader_calls.c

readonly IMPORT_SUBJECT="Import Debian's Mesa $MESA_VERSION"
readonly BROKEN_SUBJECT="nir/lower_shader_calls: wrap any kind of instruction"
readonly REGRESSION_SUBJECT="nir/opt_remove_phis: simplify the search for one source"

# shellcheck source=scripts/studies.sh
source "$(dirname "$0")/studies.sh"

fetch_mesa() {
  "$project/scripts/test-drivers.sh" "$unpacked" source22
  rm -rf "$repo.new"
  dpkg-source --extract "$unpacked/source22/mesa_$MESA_VERSION"-*.dsc "$repo.new" >/dev/null ||
    die "cannot unpack Mesa $MESA_VERSION from $unpacked/source22; install dpkg-dev"
  cd "$repo.new"
  git init --quiet --initial-branch main
  git -c core.safecrlf=false add --all --force
  git commit --quiet --message "$IMPORT_SUBJECT"
  cd "$work"
  mv "$repo.new" "$repo"
}

start_branch() {
  git checkout --quiet --force -B "$1" "$2"
}

commit() {
  git commit --quiet --all --message "$1" || die "\"$1\" changes nothing in $repo"
}

# Prints one commit's file. They were saved from web pages, and lack the last line's end.
patch_text() {
  cat "$patches/$1.txt"
  echo
}

apply() {
  patch --strip 1 --force --quiet --no-backup-if-mismatch --reject-file - "$@" ||
    die "a patch in $patches does not apply to Mesa $MESA_VERSION"
}

# Later commits changed this one's lines, so its patch no longer applies in reverse.
remove_phi_commit() {
  sed -i -e '/nir_src_is_undef/,+2d' -e '/nir_metadata_require/,+1d' $NIR/nir_opt_remove_phis.c
}

# Only a fragment of this commit's diff is at hand, so its three checks are taken out by name.
remove_split_checks() {
  sed -i -e '/_mesa_set_search.*complex_vars/,+1d' -e '/has_complex_use = true/d' $NIR/nir_split_vars.c
}

# The remat commit extends a call that 22.3.6 lacks, and that its last hunk quotes in full.
add_earlier_remat_call() {
  patch_text $REMAT | sed -n '/Deref chains/,/Save the start/{/Save the start/d;s/^[ -]//p}' >"$work/earlier-call"
  local line
  line=$(sed -n '/Save the start/=' $SHADER_CALLS)
  sed -i "$((line - 1))r $work/earlier-call" $SHADER_CALLS
  rm "$work/earlier-call"
}

# A later commit keeps jumps away from the code that the jump commit mends.
remove_wrap_jumps_call() {
  sed -i '/^ *wrap_jumps/{/;/d}' $SHADER_CALLS
}

# Each case is a branch whose last commit is the one under study.
make_case_branches() {
  start_branch $PHI main
  remove_phi_commit
  commit "Take out the removal of phis with undef"
  git checkout --quiet main -- $NIR
  commit "nir/opt_remove_phis: remove phis with undef"

  start_branch $SPLIT main
  remove_split_checks
  commit "Take out the checks for complex uses"
  git checkout --quiet main -- $NIR
  commit "nir/split_vars: leave variables with complex uses whole"

  start_branch $REMAT main
  add_earlier_remat_call
  commit "nir/lower_shader_calls: remat derefs in their use blocks"
  patch_text $REMAT | apply
  commit "nir/lower_shader_calls: remat derefs after calls"

  start_branch $JUMP main
  remove_wrap_jumps_call
  patch_text $JUMP | apply --reverse
  commit "Take out both guards against code after a jump"
  patch_text $JUMP | apply
  commit "nir/lower_shader_calls: put no code after a jump"

  start_branch $SPILL main
  patch_text $SPILL | apply
  commit "aco/spill: let merge blocks spill any live-in value"
}

make_series_branch() {
  start_branch series main
  echo "- Fewer failed compiles on RADV" >>docs/relnotes/$MESA_VERSION.rst
  commit "docs: announce the series"
  git cherry-pick $SPILL >/dev/null
  git cherry-pick $REMAT~ >/dev/null

  # The first hunk renames a function whose caller only the second hunk mends.
  patch_text $REMAT | awk '/^@@/ { hunk++ } hunk < 2' | apply
  commit "$BROKEN_SUBJECT"
  git checkout --quiet $REMAT -- $SHADER_CALLS
  commit "nir/lower_shader_calls: remat derefs after calls"

  remove_phi_commit
  commit "$REGRESSION_SUBJECT"
  sed -i 's/[[:space:]]*$//' $NIR/nir_opt_remove_phis.c
  commit "nir/opt_remove_phis: trim trailing spaces"
  echo "- A simpler phi pass" >>docs/relnotes/$MESA_VERSION.rst
  commit "docs: mention the phi pass"
}

# With a fixed author and date, the commits keep their ids from run to run.
make_repository() (
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  export GIT_{AUTHOR,COMMITTER}_NAME="Case studies" GIT_{AUTHOR,COMMITTER}_EMAIL=""
  export GIT_{AUTHOR,COMMITTER}_DATE="2023-02-22T00:00:00Z"
  [[ -d $repo ]] || fetch_mesa
  cd "$repo"
  # What follows discards uncommitted work, so it must never meet someone's own checkout.
  [[ $(git log -1 --format=%s main --) == "$IMPORT_SUBJECT" ]] ||
    die "$repo was not made by this script; name another work folder"
  make_case_branches
  make_series_branch
  git checkout --quiet main
)

series_commit() {
  git -C "$repo" log --format=%H --fixed-strings --grep "$1" main..series
}

study_phi_commit() {
  local command=(compare "$SHADERS/$PHI.comp" --base "rev:$PHI~" --head "rev:$PHI" --format commit)
  study $PHI 0 "${command[@]}"
  check "the shader is affected" says '^Totals from 1 \(100.00% of 1\) affected shaders:'
  check "it has fewer instructions" says '^Instrs: [0-9]+ -> [0-9]+ \(-'

  study $PHI-again 0 "${command[@]}"
  check "the block is the same" cmp "$work/output/$PHI.txt" "$out"
  check "nothing is built" never_says '^building' "$log"
  check "nothing is compiled" says ' 0 compiled, 2 reused' "$log"
}

# Prints a shader with a long chain of unrelated arithmetic after its own code.
pad() {
  sed 's/^void main/void own_main/' "$1"
  echo 'layout(set = 1, binding = 0) buffer Padding { vec4 padding; };'
  echo 'void main() { own_main(); vec4 p = padding;'
  printf 'p = sin(p) * %d.5 + p.yzwx;\n' {1..100}
  echo 'padding = p; }'
}

# study_fix NAME EXTENSION CAUSE: CAUSE tells this commit's crash from any other.
study_fix() {
  local name=$1 cause=$3
  local command=(compare "$SHADERS/$name.$2" --env RADV_PERFTEST=rt --gate)
  study "$name" 0 "${command[@]}" --base "rev:$name~" --head "rev:$name"
  check "the commit fixes the shader" says '^Fixed: 1 pipeline'

  study "$name-reverted" 1 "${command[@]}" --base "rev:$name" --head "rev:$name~"
  check "its revert breaks the shader" says '^Newly failing: 1 pipeline'
  check "the cause is $cause" says "$cause" "$log"

  # Only the broken driver guides the reduction, so that the commit has a real test to pass.
  local padded=$work/output/padded-$name.$2 small=$work/output/small-$name.spv
  pad "$SHADERS/$name.$2" >"$padded"
  study "$name-reduced" 0 reduce "padded-$name" "$padded" --env RADV_PERFTEST=rt --driver "rev:$name~" -o "$small"
  check "the padding is gone" never_says ' Sin ' <(spirv-dis "$small")
  study "$name-small" 0 compare "$small" --env RADV_PERFTEST=rt --gate --base "rev:$name~" --head "rev:$name"
  check "the commit fixes the reduced shader" says '^Fixed: 1 pipeline'
}

study_series() {
  local broken regression
  broken=$(series_commit "$BROKEN_SUBJECT")
  regression=$(series_commit "$REGRESSION_SUBJECT")

  study series 1 series main..series $SHADERS --env RADV_PERFTEST=rt --gate
  check "one commit does not build" \
    test "$(grep '^Does not build:' "$out")" = "Does not build: ${broken:0:11} $BROKEN_SUBJECT"
  check "only the regression fails the gate" \
    test "$(grep --extended-regexp '^Gate failed: [0-9a-f]{11} ' "$out")" = \
    "Gate failed: ${regression:0:11} $REGRESSION_SUBJECT"

  study bisect 0 bisect main..series $SHADERS --env RADV_PERFTEST=rt
  check "it steps over the commit that does not build" says "${broken:0:11} .* does not build" "$log"
  check "its last line names the regression" says "$regression" <(tail -n 1 "$out")
}

study_history() {
  local broken regression store=$work/history
  broken=$(series_commit "$BROKEN_SUBJECT")
  regression=$(series_commit "$REGRESSION_SUBJECT")
  local command=(history main..series "$SHADERS" --env RADV_PERFTEST=rt --store "$store")

  rm -rf "$store"
  study history 0 "${command[@]}" -o "$work/output/history.html"
  check "the regression is a step" says "^${regression:0:11} $REGRESSION_SUBJECT +1 .*\+"
  check "the commit that does not build is named" says "^${broken:0:11} .* does not build"
  check "the commits that change no code are no steps" never_says '^[0-9a-f]{11} (docs:|.*trailing spaces)'

  study history-again 0 "${command[@]}"
  check "nothing is built or compiled" never_says 'building|compiled' "$log"

  study history-gate 1 gate "history:$store@$regression~" "history:$store@series" --format commit
  check "the stored runs fail the gate" says '^Gate failed' "$log"
}

study_captures() {
  study $PHI-captures 0 compare "$captures" --base "rev:$PHI~" --head "rev:$PHI" --format commit
  check "three shaders are affected" says '^Totals from 3 '
  check "they lose two instructions" says '^Instrs: 773 -> 771 '

  study why 0 show ssao/04b07e864dfc4998/fs "$captures" --driver rev:main --head-env NIR_SKIP=nir_opt_cse --why
  check "the sides part at the skipped pass" says '^The sides first differ after nir_opt_cse,'

  study passes 0 passes "$captures" --driver rev:main \
    --filter nir_opt_cse,nir_opt_loop_unroll,nir_opt_remove_phis
  # 274 and 31 of these lie outside the two captures in which some pipeline always aborts.
  check "nir_opt_cse affects 281 shaders" says '^nir_opt_cse +281 '
  check "nir_opt_loop_unroll affects 34" says '^nir_opt_loop_unroll +34 '
  check "radialblur aborts without nir_opt_remove_phis" says '^nir_opt_remove_phis .*radialblur.*SIGABRT'
}

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  echo "$usage"
  exit
fi
(($# == 1 || $# == 2)) || die "$usage"

patches=$(realpath -m "$1")
work=$(realpath -m "${2:-$project/target/case-studies}")
repo=$work/repo
captures=$(realpath -m "${CAPTURES:-$patches/../fossils/sascha-willems}")

for name in $PHI $REMAT $JUMP $SPILL; do
  [[ -f $patches/$name.txt ]] || die "$patches has no $name.txt; docs/development/case-studies.md lists the files"
done

[[ -d $captures || -z ${CAPTURES:-} ]] || die "CAPTURES names $captures, which is not a folder"

mkdir -p "$work/output"
make_repository

cd "$project"
study_phi_commit
study_fix $SPLIT rgen SIGABRT
study_fix $REMAT rgen SIGSEGV
study_fix $JUMP rgen stitch_blocks
study_fix $SPILL frag init_live_in_vars
study_series
study_history
if [[ -d $captures ]]; then
  study_captures
else
  printf '\nskipped: the studies on captures, since there is no %s; CAPTURES names another folder\n' "$captures"
fi

conclude
