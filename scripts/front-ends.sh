#!/usr/bin/env bash
# Compares two releases of naga on WGSL with and without loops. Release 25 gives every loop a bound.
set -euo pipefail

# shellcheck source=scripts/studies.sh
source "$(dirname "$0")/studies.sh"

(($# <= 1)) || die "usage: $0 [WORK_FOLDER]"
work=$(realpath -m "${1:-$project/target/case-studies/front-ends}")
repo=$project
gpu=navi31,a740,ga102,m1
mkdir -p "$work/output"
"$project/scripts/test-drivers.sh" "$unpacked" mesa26
for release in 24 25; do
  [[ -x $work/naga$release/bin/naga ]] || cargo install --quiet naga-cli --version "$release.0.0" --root "$work/naga$release"
done

cd "$project"
sides=(--driver "$unpacked/mesa26/usr" --base-compiler "'$work/naga24/bin/naga' {in} {out}"
  --head-compiler "'$work/naga25/bin/naga' {in} {out}")
study naga 1 compare tests/data/wgsl "${sides[@]}" --gate --by-shader --format commit
for name in ${gpu//,/ }; do
  check "the nested loops grow on $name" says "^prefix_sum +$name +cs +[0-9]+ -> "
  check "the march grows on $name" says "^march +$name +fs +[0-9]+ -> "
done
check "the shader without a loop stays" never_says '^tint '

gpu=navi31
study naga-code 0 show prefix_sum tests/data/wgsl "${sides[@]}" --hide-registers
check "the diff has the loops' new counters" says '^\+.*[sv]_(add|sub)'
conclude
