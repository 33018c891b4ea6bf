//! Everything outside the corpus and the loaded libraries that can change a driver's results.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::binary::Strings;
use super::configuration::Configuration;
use super::launch::Launch;

/// Drivers read these for windows, caches and logs, and they differ from one login to the next.
/// What the linker's variables change shows in the libraries that a worker loads.
const INERT_PREFIXES: [&str; 7] = [
    "RUST_",
    "XDG_",
    "LC_",
    "LD_",
    "WAYLAND_",
    "SHADERSTAT_",
    "MESA_SHADER_CACHE_",
];

/// The variables that were set for the run, and the inherited ones that the driver, a preloaded
/// library or the Vulkan loader can read.
pub fn steering_variables(
    configuration: &Configuration,
    launch: &Launch,
) -> BTreeMap<String, String> {
    let preload = launch
        .environment
        .get(OsStr::new("LD_PRELOAD"))
        .map(|list| list.to_string_lossy())
        .unwrap_or_default();
    let preloaded = preload
        .split([':', ' '])
        .map(Path::new)
        .chain(launch.shim.as_deref());
    let preloaded: Vec<_> = preloaded
        .filter_map(|library| Strings::read(library).ok())
        .collect();
    let is_read = |name: &str| {
        name.starts_with("VK_")
            || launch.strings.contains(name)
            || preloaded.iter().any(|strings| strings.contains(name))
    };
    // Every variable of Mesa's has an underscore; short names such as `CC` occur in any binary.
    let can_steer = |name: &str| {
        name.trim_matches('_').contains('_')
            && !launch.managed.contains(&name)
            && !INERT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    let all = launch
        .environment
        .iter()
        .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
    let inherited = all.filter(|(name, _)| can_steer(name) && is_read(name));
    inherited
        .map(|(name, value)| (name.into_owned(), value.into_owned()))
        .chain(configuration.env.clone())
        .collect()
}

/// The files, and folders of files, whose content can steer the driver: driconf, and whatever a
/// variable or the wrapper names. They need not exist.
pub fn identity_files(
    configuration: &Configuration,
    launch: &Launch,
    variables: &BTreeMap<String, String>,
) -> Vec<PathBuf> {
    let variable = |name: &str| launch.environment.get(OsStr::new(name));
    let built_in = launch
        .strings
        .containing("/drirc")
        .filter(|path| path.starts_with('/'));
    let mut paths: Vec<PathBuf> = built_in.map(PathBuf::from).collect();
    paths.extend(
        variable("DRIRC_CONFIGDIR")
            .into_iter()
            .flat_map(env::split_paths)
            .map(|folder| launch.folder.join(folder)),
    );
    paths.extend(variable("HOME").map(|home| Path::new(home).join(".drirc")));
    paths.extend(variable("XDG_CONFIG_HOME").map(|folder| Path::new(folder).join("drirc")));
    // Folders of libraries are covered by those that are loaded.
    let is_search_path = |name: &str| {
        name.starts_with("LD_") || name.starts_with("VK_") || !launch.strings.contains(name)
    };
    let values = (variables.iter().filter(|(_, value)| !value.is_empty()))
        .map(|(name, value)| (name, launch.folder.join(value)));
    paths.extend(
        values
            .filter(|(name, path)| path.is_file() || !is_search_path(name))
            .map(|(_, path)| path),
    );
    let wrapper = configuration.wrapper_words().unwrap_or_default();
    paths.extend(
        wrapper
            .into_iter()
            .map(|word| launch.folder.join(word))
            .filter(|path| path.is_file()),
    );
    paths
}
