#!/usr/bin/env bash
# Plants in Debian's Mesa 26 one bug of each kind that statistics do not show, and expects the gate to find each.
# An honest optimisation must then pass with no alarm. It needs what `scripts/install.sh mesa` installs.
set -euo pipefail

# shellcheck source=scripts/studies.sh
source "$(dirname "$0")/studies.sh"

readonly ACO=src/amd/compiler RULES=src/compiler/nir/nir_opt_algebraic.py
# The limits on statistics are lifted, so that only the second look can fail a bug.
readonly LOOSE=(--max all=none --max-per-app all=none)

# plant FILE SED_SCRIPT: the work tree then has this edit alone.
plant() {
  git -C "$repo" checkout --quiet -- .
  sed -i "$2" "$repo/$1"
  ! git -C "$repo" diff --quiet || die "the edit of $1 does not fit this Mesa"
}

# gate NAME STATUS ARGUMENT...
gate() {
  study "$1" "$2" compare corpus/compute corpus/post "${@:3}" --base rev:main --head worktree --gate --hide-table
}

study_uncounted_registers() {
  plant $ACO/aco_register_allocation.cpp 's/get_vgpr_alloc(program, ctx.max_used_vgpr + 1)/get_vgpr_alloc(program, ctx.max_used_vgpr >> 1)/'
  gate registers 1 corpus/lighting corpus/materials "${LOOSE[@]}"
  check "the validator's error is quoted" says 'crashed: .*out-of-bounds register'
  check "one bug makes one group" test "$(grep --count '^    [^ ]*: crashed' "$out")" = 1
}

study_address_in_heuristic() {
  local key
  plant $ACO/aco_scheduler.cpp 's/int max_moves = VMEM_MAX_MOVES;/int max_moves = ((uintptr_t)current >> 4) % 13;/'
  gate addresses 1 "${LOOSE[@]}"
  check "the rule is new-instability" says '^  new-instability: '
  key=$(sed -n 's/^    \(.*\): unstable$/\1/p' "$out" | sed -n 1p)
  study addresses-shown 0 show "$key" corpus/compute corpus/post --base rev:main --head worktree
  check "show diffs two compiles" says '^\+\+\+ a compile in another heap'
}

study_weak_hash() {
  {
    echo '#version 450'
    echo 'layout(local_size_x = 64) in; layout(binding = 0) buffer Data { float values[]; };'
    echo 'void main() { float value = values[gl_LocalInvocationIndex];'
    seq --format 'value = fract(value * value + %g.5);' 9000
    echo 'values[gl_LocalInvocationIndex] = value; }'
  } >"$work/long.comp"
  plant $ACO/aco_opt_value_numbering.cpp 's/^      return hash;/      return uint32_t(instr->format);/'
  gate hash 1 "$work/long.comp"
  check "no statistic shows it" says '^Totals from 0 '
  check "the rule is compile-time" says '^  compile-time: '
  check "the worst pipeline is named" says '^    long/'
}

study_dropped_barrier() {
  plant $ACO/aco_lower_to_hw_instr.cpp 's/program->workgroup_size > program->wave_size;/program->workgroup_size > 4 * program->wave_size;/'
  gate barrier 0 "${LOOSE[@]}"
  check "the opcode and the smallest shader are named" says '^    [^ ]*/cs: s_barrier [0-9]+ -> 0, the smallest of'
  gate barrier-rule 1 "${LOOSE[@]}" --max lost-barriers=0
}

study_honest_rules() {
  local line
  plant $RULES "/^optimizations = \[/a\\
   (('bitfield_reverse', ('inot', ('bitfield_reverse', a))), ('inot', a)),\\
   (('bit_count', ('bitfield_reverse', ('bitfield_reverse', a))), ('bit_count', a)),"
  line=$(grep --line-number --max-count 1 '^optimizations = ' "$repo/$RULES" | cut -d: -f1)
  cat >"$work/bits.comp" <<'END'
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint values[]; };
void main() { uint i = gl_GlobalInvocationID.x; values[i] = bitfieldReverse(~bitfieldReverse(values[i])); }
END
  gate honest 0 "$work/bits.comp" --coverage
  check "there is no alarm" never_says 'vanish|Warning'
  check "the rule that fired is named" says "$RULES, line $((line + 1)): fired in "
  check "so is the one that did not" says "^  $RULES:$((line + 2)) "
}

(($# <= 1)) || die "usage: $0 [WORK_FOLDER]"
work=$(realpath -m "${1:-$project/target/case-studies/bugs}")
repo=$work/repo
gpu=navi31

mkdir -p "$work/output"
import_mesa_26
cd "$project"
study_uncounted_registers
study_address_in_heuristic
study_weak_hash
study_dropped_barrier
study_honest_rules
conclude
