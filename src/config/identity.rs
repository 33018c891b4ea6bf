//! Everything outside the corpus and the loaded libraries that can change a driver's results.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::binary::Strings;
use super::configuration::Configuration;
use super::driconf::FOLDER_VARIABLE;
use super::launch::Launch;

pub type Environment = BTreeMap<OsString, OsString>;

/// Drivers read these for windows, caches and logs, and they differ from one login to the next.
/// What the linker's variables change shows in the libraries that a worker loads, and what `HOME`
/// changes in the driconf files.
const HARMLESS_PREFIXES: [&str; 7] = [
    "RUST_",
    "XDG_",
    "LC_",
    "LD_",
    "WAYLAND_",
    "SHADERSTAT_",
    "MESA_SHADER_CACHE_",
];
const HARMLESS_NAMES: &str = "_ COLORTERM COLUMNS DISPLAY HOME HOSTNAME LANG LANGUAGE LESS LINES LOGNAME MAIL \
    NO_COLOR OLDPWD PATH PWD SHELL SHLVL TEMP TERM TMP TMPDIR TZ USER XAUTHORITY";

pub fn is_harmless(name: &str) -> bool {
    HARMLESS_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || HARMLESS_NAMES.split(' ').any(|harmless| harmless == name)
}

/// For the provenance: the variables that were set for the run, and the inherited ones that the
/// driver, a preloaded library or the Vulkan loader seems to know. The cache does not rely on this guess.
pub fn steering_variables(
    configuration: &Configuration,
    launch: &Launch,
) -> BTreeMap<String, String> {
    let preload = launch.environment.get(OsStr::new("LD_PRELOAD"));
    let preload = preload
        .map(|list| list.to_string_lossy())
        .unwrap_or_default();
    let preloaded = preload
        .split([':', ' '])
        .map(Path::new)
        .chain(launch.shim.as_deref());
    let preloaded = Vec::from_iter(preloaded.filter_map(|library| Strings::read(library).ok()));
    let is_known = |name: &str| {
        // A short name occurs by chance in any binary, so it must be a whole string.
        let text = match name.trim_matches('_').contains('_') {
            true => name.to_owned(),
            false if name.len() > 2 && name.bytes().all(|it| it.is_ascii_uppercase()) => {
                format!("\0{name}\0")
            }
            false => return false,
        };
        name.starts_with("VK_")
            || preloaded
                .iter()
                .chain([&launch.strings])
                .any(|it| it.contains(&text))
    };
    let all = (launch.environment.iter())
        .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
    all.filter(|(name, _)| {
        !launch.managed.contains(&&**name) && !is_harmless(name) && is_known(name)
    })
    .map(|(name, value)| (name.into_owned(), value.into_owned()))
    .chain(configuration.env.clone())
    .collect()
}

/// The driconf files, and folders of them, that a worker in `environment` reads. They need not exist.
pub fn driconf_places(launch: &Launch, environment: &Environment) -> Vec<PathBuf> {
    let variable = |name: &str| environment.get(OsStr::new(name));
    let mut places = match variable(FOLDER_VARIABLE).filter(|_| launch.strings.has(FOLDER_VARIABLE))
    {
        Some(list) => Vec::from_iter(env::split_paths(list)),
        None => {
            let built_in = launch
                .strings
                .containing("/drirc")
                .filter(|it| it.starts_with('/'));
            built_in.map(PathBuf::from).collect()
        }
    };
    let home = launch.home.as_deref().or(variable("HOME").map(Path::new));
    places.extend(home.map(|home| home.join(".drirc")));
    // Without the variable the place is empty, so that the others keep theirs in the list.
    let settings = variable("XDG_CONFIG_HOME").map_or(launch.scratch.path(), Path::new);
    places.push(settings.join("drirc"));
    places
        .iter()
        .map(|place| launch.folder.join(place))
        .collect()
}

/// The files, and folders of files, that a variable or the wrapper names. They need not exist.
pub fn named_files(configuration: &Configuration, launch: &Launch) -> Vec<PathBuf> {
    // Folders of libraries are covered by those that are loaded.
    let is_search_path =
        |name: &str| is_harmless(name) || name.starts_with("VK_") || !launch.strings.contains(name);
    let values = configuration
        .env
        .iter()
        .filter(|(_, value)| !value.is_empty());
    let values = values.map(|(name, value)| (name, launch.folder.join(value)));
    let values = values.filter(|(name, path)| path.is_file() || !is_search_path(name));
    let search_path = launch
        .environment
        .get(OsStr::new("PATH"))
        .cloned()
        .unwrap_or_default();
    // Any word may be a program, as in `nice wrapper`.
    let words = configuration.wrapper_words().unwrap_or_default();
    let of_wrapper = words.iter().flat_map(|word| {
        let programs = env::split_paths(&search_path).map(|it| launch.folder.join(it).join(word));
        let program = programs
            .filter(|_| !word.contains('/'))
            .find(|it| it.is_file());
        program
            .into_iter()
            .chain(Some(launch.folder.join(word)).filter(|it| it.is_file()))
    });
    values.map(|(_, path)| path).chain(of_wrapper).collect()
}
