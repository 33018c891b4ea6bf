// Steps a ray towards a sphere until it is near enough.
@fragment
fn main(@location(0) direction: vec3f) -> @location(0) vec4f {
    var place = vec3f(0.0, 0.0, -4.0);
    loop {
        let distance = length(place) - 1.0;
        if distance < 0.001 || distance > 20.0 {
            break;
        }
        place += normalize(direction) * distance;
    }
    return vec4f(normalize(place), 1.0);
}
