//! Targets that need more than their shim's variable, or that lack a driver or statistics.

use crate::support::{Sandbox, link_intel_shim, mesa26, project};

const PROGRAM: &str = "corpus/opengl/video_to_rgb.shader_test";
const FRAMEBUFFER_FETCH: &str = "[require]
GLSL >= 1.30
GL_EXT_shader_framebuffer_fetch

[vertex shader]
#version 130
void main() { gl_Position = gl_Vertex; }

[fragment shader]
#version 130
#extension GL_EXT_shader_framebuffer_fetch : require
inout vec4 colour;
void main() { colour = sqrt(colour); }
";

#[test]
fn asahi_compiles_a_shader_that_reads_the_framebuffer() {
    let sandbox = Sandbox::new();
    sandbox.write("fetch.shader_test", FRAMEBUFFER_FETCH);
    let line = format!("run fetch.shader_test {} --gpu m1 -o run.txt", mesa26());
    sandbox.run(&line).exits(0).says("wrote 2 shaders");
}

#[test]
fn a_driver_that_reports_no_statistics_is_named_as_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "fog.shader_test",
        std::fs::read(project("corpus/opengl/fixed_function_fog.shader_test")).unwrap(),
    );
    for gpu in ["nv40", "a220"] {
        let line = format!("run fog.shader_test {} --gpu {gpu} -o run.txt", mesa26());
        sandbox
            .run(&line)
            .exits(2)
            .says("reports no statistics for this GPU");
    }
}

#[test]
fn intels_newest_chips_need_no_variable_from_the_user() {
    link_intel_shim();
    let sandbox = Sandbox::with_shaders(1);
    let line = format!("run shaders {} --gpu nvl-u -o run.csv", mesa26());
    sandbox.run(&line).exits(0).says("NVL");
}

#[test]
fn both_apis_means_those_that_a_gpu_has() {
    let sandbox = Sandbox::with_shaders(1);
    let options = format!(
        "{} --gpu navi21,cayman --api both --format commit",
        mesa26()
    );
    let line = format!("compare shaders {} {options}", project(PROGRAM));
    sandbox
        .run(&line)
        .exits(0)
        .says("cayman on Vulkan is left out")
        .says("\nshader-db (cayman)  ")
        .prints("fossil-db (navi21):")
        .prints("shader-db (cayman):");
    // A GPU on which nothing at all would be judged is an error.
    sandbox
        .run(&format!("compare shaders {options}"))
        .exits(2)
        .says("no Vulkan driver for cayman");
}
