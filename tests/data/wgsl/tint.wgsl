// It has no loop, so bounds on loops must leave it alone.
@fragment
fn main(@location(0) colour: vec4f) -> @location(0) vec4f {
    return sqrt(colour) * 0.5;
}
