//! The captures in a Steam library, found without a look at the games' own files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use keyvalues_parser::{Obj, Value};
use walkdir::WalkDir;

use super::captures::{is_archive, is_side_file};

use crate::events::NoticeLog;
use crate::files::{name_of, resolved};
use crate::model::Notice;
use crate::passed_over::{PassedOver, Unread};

const LIBRARY_LIST: &str = "libraryfolders.vdf";
const FLATPAK: &str = "com.valvesoftware.Steam";
const APPS_FOLDERS: [&str; 2] = ["steamapps", "SteamApps"];
/// A list of a hundred libraries with a thousand games each has less.
const MAX_TEXT_MIB: u64 = 4;
/// Steam's files nest four deep, and the parser recurses.
const MAX_DEPTH: i32 = 32;

pub struct Game {
    pub name: String,
    /// The files that were recorded on this machine come first.
    pub files: Vec<PathBuf>,
}

/// The `steamapps` that `folder` is or holds, if Steam keeps it. A mere copy of its `shadercache`
/// is a folder like any other.
pub fn library_in(folder: &Path) -> Option<PathBuf> {
    let is_apps_folder = name_of(folder).eq_ignore_ascii_case("steamapps")
        || (folder.file_name().is_none() && resolved(folder).ends_with("steamapps"));
    if is_apps_folder && is_kept_by_steam(folder) {
        return Some(folder.to_owned());
    }
    // A Flatpak's root has its Steam in a hidden folder, which no walk enters.
    if folder.join(".local").is_dir() && resolved(folder).ends_with(FLATPAK) {
        let roots = [".local/share/Steam", "data/Steam"].map(|below| folder.join(below));
        let mut candidates = roots.iter().flat_map(|root| apps_folders_in(root));
        return candidates.find(|apps| apps.is_dir());
    }
    apps_folders_in(folder).find(|apps| is_kept_by_steam(apps))
}

fn apps_folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    APPS_FOLDERS.into_iter().map(|name| folder.join(name))
}

fn is_kept_by_steam(apps: &Path) -> bool {
    let is_steams_file = |file: PathBuf| {
        let name = name_of(&file);
        name == LIBRARY_LIST || name.starts_with("appmanifest_")
    };
    children(apps).any(is_steams_file) || apps.join("../config").join(LIBRARY_LIST).is_file()
}

/// The games with captures in `libraries`, and in those that they list.
pub fn games(
    mut libraries: Vec<PathBuf>,
    passed_over: &mut PassedOver,
    notices: &NoticeLog,
) -> Vec<Game> {
    let listed: Vec<_> = libraries
        .iter()
        .flat_map(|library| listed_in(library, notices))
        .collect();
    libraries.extend(listed);
    let mut seen = HashSet::new();
    libraries.retain(|library| seen.insert(resolved(library)));

    let mut files_by_id: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for library in &libraries {
        for cache in children(&library.join("shadercache")) {
            let files = captures_in(&cache, passed_over);
            if !files.is_empty() {
                files_by_id
                    .entry(name_of(&cache))
                    .or_default()
                    .extend(files);
            }
        }
    }

    let names: Vec<_> = files_by_id
        .keys()
        .map(|id| game_name(id, &libraries, notices))
        .collect();
    let mut uses = HashMap::new();
    for name in &names {
        *uses.entry(name).or_insert(0) += 1;
    }
    let mut games = Vec::new();
    for ((id, mut files), name) in files_by_id.into_iter().zip(&names) {
        files.sort_by_cached_key(|file| (!name_of(file).starts_with("steamapp"), file.clone()));
        let name = match uses[name] {
            1 => name.clone(),
            _ => format!("{name} ({id})"),
        };
        games.push(Game { name, files });
    }
    games
}

fn captures_in(cache: &Path, passed_over: &mut PassedOver) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in children(cache) {
        if !name_of(&folder).starts_with("fozpipelines") {
            continue;
        }
        for entry in WalkDir::new(folder).follow_links(true) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && is_archive(entry.path()) => {
                    // A game that is closed before it draws leaves an empty file.
                    let is_empty = entry.metadata().is_ok_and(|metadata| metadata.len() == 0);
                    if is_empty || is_side_file(entry.path()) {
                        passed_over.add(Unread::SideFile, entry.into_path());
                    } else {
                        files.push(entry.into_path());
                    }
                }
                Ok(_) => {}
                // The path stays in the game, which then says why it cannot be read.
                Err(error) => {
                    if let Some(path) = error.path() {
                        files.push(path.to_owned());
                    }
                }
            }
        }
    }
    files
}

/// The `steamapps` of the libraries that this one knows of.
fn listed_in(apps: &Path, notices: &NoticeLog) -> Vec<PathBuf> {
    let lists = [
        apps.join(LIBRARY_LIST),
        apps.join("../config").join(LIBRARY_LIST),
    ];
    let Some(list) = lists.iter().find(|list| list.exists()) else {
        return Vec::new();
    };
    let folders = match read(list, library_folders) {
        Ok(folders) => folders,
        Err(error) => {
            let notice = Notice::warning(format_args!(
                "cannot read {}, so other libraries are left out",
                list.display()
            ));
            notices.add(notice.with_advice(format_args!("name them too: {error:#}")));
            return Vec::new();
        }
    };
    let mut libraries = Vec::new();
    for folder in folders {
        if let Some(apps) = apps_folders_in(&folder).find(|apps| apps.is_dir()) {
            libraries.push(apps);
        } else {
            let notice = Notice::warning(format_args!(
                "the library {} that {} lists is not there, so its games are left out",
                folder.display(),
                list.display()
            ));
            notices.add(notice.with_advice("mount its disk"));
        }
    }
    libraries
}

fn library_folders(list: &Obj) -> Vec<PathBuf> {
    let numbered = list.iter().filter(|(key, _)| key.parse::<u32>().is_ok());
    let mut folders = Vec::new();
    for entry in numbered.flat_map(|(_, entries)| entries) {
        match entry {
            // Before 2021, an entry was just the path.
            Value::Str(path) => folders.push(PathBuf::from(path.as_ref())),
            Value::Obj(library) => {
                if let Some(path) = text(library, "path") {
                    folders.push(PathBuf::from(path));
                }
            }
        }
    }
    folders
}

/// The game's title, without the slashes and dots that a key would take for a folder or a suffix.
/// The id stands in for a game that is no longer installed.
fn game_name(id: &str, libraries: &[PathBuf], notices: &NoticeLog) -> String {
    let title = title(id, libraries, notices).unwrap_or_default();
    let title = title.replace('/', "-").replace('.', "");
    let words: Vec<_> = title.split_whitespace().collect();
    if words.is_empty() {
        id.to_owned()
    } else {
        words.join(" ")
    }
}

fn title(id: &str, libraries: &[PathBuf], notices: &NoticeLog) -> Option<String> {
    let manifest = libraries
        .iter()
        .map(|library| library.join(format!("appmanifest_{id}.acf")))
        .find(|manifest| manifest.exists())?;
    match read(&manifest, |state| text(state, "name").map(str::to_owned)) {
        Ok(title) => title,
        Err(error) => {
            let notice = Notice::warning(format_args!(
                "cannot read {}, so its game is named {id}",
                manifest.display()
            ));
            notices.add(notice.with_advice(format_args!("let Steam verify the game: {error:#}")));
            None
        }
    }
}

/// Hands the outermost table of a file in Valve's text format to `take`.
fn read<T>(path: &Path, take: impl FnOnce(&Obj) -> T) -> Result<T> {
    ensure!(
        fs::metadata(path)?.len() <= MAX_TEXT_MIB << 20,
        "it is over the limit of {MAX_TEXT_MIB} MiB"
    );
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let mut depth = 0;
    let outside_quotes = text.split('"').step_by(2);
    for byte in outside_quotes.flat_map(str::bytes) {
        match byte {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
        ensure!(depth <= MAX_DEPTH, "it nests past the limit of {MAX_DEPTH}");
    }
    let parsed = keyvalues_parser::parse(text.trim_start_matches('\u{feff}'))?;
    Ok(take(parsed.value.get_obj().unwrap_or(&Obj::new())))
}

/// Valve's keys have no letter case.
fn text<'a>(table: &'a Obj, key: &str) -> Option<&'a str> {
    let (_, values) = table
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    values.first()?.get_str()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
