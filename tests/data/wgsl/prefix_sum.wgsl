// Sums ranges of a length that only the buffer knows, so the front end cannot tell that the loops end.
@group(0) @binding(0) var<storage, read> bounds: array<u32>;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var total = 0.0;
    for (var range = bounds[id.x]; range < bounds[id.x + 1u]; range++) {
        for (var at = bounds[range]; at < bounds[range + 1u]; at++) {
            total += values[at];
        }
    }
    values[id.x] = total;
}
