//! Each way in which a verdict, the cache or a build could mislead, and the right result for it.

mod baselines;
mod blame;
mod builds;
mod cache;
mod cache_folder;
mod credit;
mod drivers;
mod gate;
mod guards;
mod notices;
mod partial;
mod roots;
mod searches;
mod secrets;
mod set_up;

use crate::support::Sandbox;

const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";

/// `captures/s0.foz` and so on, each with one pipeline.
fn with_captures(count: u32) -> Sandbox {
    let sandbox = Sandbox::with_shaders(count);
    for index in 0..count {
        sandbox
            .run(&format!(
                "pack shaders/s{index}.comp -o captures/s{index}.foz"
            ))
            .exits(0);
    }
    sandbox
}
