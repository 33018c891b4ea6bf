//! Which extensions are enabled: all that are offered, with a few exceptions.

use std::collections::HashSet;

use super::Instance;
use crate::backend::vulkan::registry;

const NEVER: [&str; 6] = [
    // Forbidden beside maintenance1.
    "VK_AMD_negative_viewport_height",
    // Superseded, and archives hold no pipelines of its kind.
    "VK_NV_ray_tracing",
    // Debugging aids, which can change how a driver compiles and caches.
    "VK_AMD_shader_info",
    "VK_EXT_device_fault",
    "VK_KHR_device_fault",
    "VK_KHR_shader_abort",
];

/// Fossilize leaves these off at Vulkan 1.0, although the registry would allow them.
const ONLY_FROM_1_1: [&str; 7] = [
    "VK_EXT_descriptor_heap",
    "VK_EXT_device_generated_commands",
    "VK_KHR_maintenance9",
    "VK_KHR_maintenance10",
    "VK_KHR_pipeline_binary",
    "VK_KHR_shader_float_controls",
    "VK_KHR_shared_presentable_image",
];

pub fn for_device(instance: &Instance) -> HashSet<String> {
    let mut extensions = instance.offered.clone();
    extensions.retain(|name| !NEVER.contains(&name.as_str()));
    if !instance.facts.contains("1.1") {
        extensions.retain(|name| !ONLY_FROM_1_1.contains(&name.as_str()));
    }
    if extensions.contains("VK_KHR_buffer_device_address") {
        extensions.remove("VK_EXT_buffer_device_address");
    }
    drop_unmet(&mut extensions, &instance.facts);
    extensions
}

/// Drops each extension that needs a version or extension that is neither among them nor in `given`.
pub fn drop_unmet(extensions: &mut HashSet<String>, given: &HashSet<String>) {
    loop {
        let has = |fact: &str| extensions.contains(fact) || given.contains(fact);
        let is_unmet = |name: &&String| !registry::holds(registry::extension_needs(name), has);
        let unmet: Vec<String> = extensions.iter().filter(is_unmet).cloned().collect();
        if unmet.is_empty() {
            return;
        }
        extensions.retain(|name| !unmet.contains(name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extension_goes_with_those_that_it_needs() {
        let set = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let offered: HashSet<String> = set(&[
            "VK_EXT_mesh_shader",
            "VK_KHR_spirv_1_4",
            "VK_KHR_shader_float_controls",
            "VK_EXT_newer_than_the_registry",
        ]);
        let mut at_1_1 = offered.clone();
        drop_unmet(&mut at_1_1, &set(&["1.1"]));
        assert_eq!(at_1_1, offered);
        let mut at_1_0 = offered;
        drop_unmet(&mut at_1_0, &set(&[]));
        assert_eq!(at_1_0, set(&["VK_EXT_newer_than_the_registry"]));
    }
}
