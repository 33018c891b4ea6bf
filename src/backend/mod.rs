//! What a worker compiles with.

pub mod vulkan;
