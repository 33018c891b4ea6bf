#!/usr/bin/env bash
# Builds every driver of Debian's Mesa 26 with the default recipe, checks each against the peers' results,
# keeps one of NIR's passes from fragment shaders, and expects a block from each. It needs what `scripts/install.sh mesa all` installs.
set -euo pipefail

# shellcheck source=scripts/studies.sh
source "$(dirname "$0")/studies.sh"

# RADV, Turnip, NVK, Honeykrisp, ANV, HasVK, PanVK, V3DV and PowerVR
readonly ON_VULKAN=(navi31 a740 ga102 m1 dg2 hsw g610 v3d bxs-4-64)
# radeonsi, r600, r300, freedreno, nouveau, asahi, iris, crocus, panfrost, lima, v3d, vc4 and etnaviv
readonly ON_OPENGL=(navi21 cayman rv515 a630 gp104 m1 tgl hsw g610 mali450 v3d vc4 gc2000)
readonly PASS=src/compiler/nir/nir_opt_cse.c

# has_block HEADING: whether the paragraph under this heading has figures that changed.
has_block() {
  grep --after-context 2 --line-regexp --fixed-strings "$1:" "$out" |
    grep --quiet --extended-regexp '^Totals from [1-9]|^total .* -> '
}

# The corpus's programs that the oldest GPUs can run compute nothing twice.
write_repetitive_program() {
  mkdir -p "$work/programs"
  cat >"$work/programs/repetitive.shader_test" <<'END'
[require]
GLSL >= 1.10

[vertex shader]
varying vec4 place;
void main() { place = gl_Vertex; gl_Position = gl_Vertex; }

[fragment shader]
varying vec4 place;
void main() {
    vec4 bands = fract(sqrt(place.wzyx * place + place.yxwz));
    gl_FragColor = bands * bands.yzwx + inversesqrt(fract(sqrt(place.wzyx * place + place.yxwz)));
}
END
}

study_the_change() {
  local target
  write_repetitive_program
  gpu=$(IFS=, && echo "${ON_VULKAN[*]},${ON_OPENGL[*]}")
  study all-vendors 0 compare assets/corpus.foz corpus/opengl "$work/programs" --api both --base rev:main --head worktree \
    --format commit
  check "each side takes one build at most" test "$(grep --count '^building' "$log")" -le 2
  for target in "${ON_VULKAN[@]}"; do
    check "$target gives a block on Vulkan" has_block "fossil-db ($target)"
  done
  for target in "${ON_OPENGL[@]}"; do
    check "$target gives a block on OpenGL" has_block "shader-db ($target)"
  done
}

study_references() {
  for gpu in "${ON_VULKAN[@]}"; do
    study "vulkan-$gpu" 0 compare assets/corpus.foz --base "$peers/vulkan/mesa26-$gpu.csv" --head rev:main --validate none \
      --format commit
    check "the rows are Fossilize's" says '^Totals from 0 \(0.00% of [1-9]'
    check "no pipeline is lost" never_says '^Newly failing' "$log"
    check "the shared build serves" never_says '^building' "$log"
  done
  for gpu in "${ON_OPENGL[@]}"; do
    study "opengl-$gpu" 0 run corpus/opengl --driver rev:main -o "$work/output/$gpu.txt"
    check "the lines are shader-db's" cmp "$work/output/$gpu.txt" "$peers/opengl/$gpu.txt"
  done
}

study_machine_code() {
  gpu=navi21
  study radv-code 0 grep 'v_add_nc_u32' assets/corpus.foz --driver rev:main
  study radeonsi-code 0 grep 'v_mul_f32_e32' corpus/opengl --driver rev:main
  for gpu in m1 g610 g52 t860 mali450 v3d vc4 gc2000 cayman; do
    study "code-$gpu" 0 show fixed_function_fog/fs corpus/opengl --driver rev:main
    check "the listing is machine code" says '^Assembly:'
    check "it has no NIR" never_says 'load_const|MESA'
  done
}

study_zink() {
  gpu=navi21
  study zink 0 compare corpus/opengl --api zink --base rev:main --head worktree --format commit --strict
  check "Zink on RADV gives a block" has_block "shader-db (navi21, zink)"
}

(($# <= 1)) || die "usage: $0 [WORK_FOLDER]"
work=$(realpath -m "${1:-$project/target/case-studies/drivers}")
repo=$work/repo
peers=tests/data/peers

mkdir -p "$work/output"
import_mesa_26
# The kernels that Apple's driver compiles during its build do not fit their limits without the pass.
sed -i 's/progress |= nir_opt_cse_impl(impl);/if (shader->info.stage != MESA_SHADER_FRAGMENT) &/' "$repo/$PASS"
cd "$project"
study_the_change
study_references
study_machine_code
study_zink
conclude
