//! What a driver's binary tells without being loaded: the variables, options and passes it knows.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use memchr::memmem;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use object::{NativeFile, Object, ObjectSection, ReadCache};

/// The constant data of a shared library.
#[derive(Clone)]
pub struct Strings(Arc<Vec<u8>>);

impl Strings {
    pub fn read(library: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let file = File::open(library)?;
            let source = ReadCache::new(&file);
            let section = object::File::parse(&source)?
                .section_by_name(".rodata")
                .and_then(|found| found.file_range());
            let (offset, size) = section.unwrap_or_default();
            let mut bytes = vec![0; size.min(file.metadata()?.len()) as usize];
            file.read_exact_at(&mut bytes, offset)?;
            Ok(Self(Arc::new(bytes)))
        };
        read().with_context(|| {
            format!(
                "cannot read {} as a shared library (`shaderstat doctor` lists the drivers)",
                library.display()
            )
        })
    }

    /// Adds the strings of another library.
    pub fn add(&mut self, other: Self) {
        Arc::make_mut(&mut self.0).extend(other.0.iter());
    }

    pub fn contains(&self, text: &str) -> bool {
        memmem::find(&self.0, text.as_bytes()).is_some()
    }

    /// Whether `text` is one of the C strings. Linkers store a string as the tail of a longer one,
    /// so only its end can be checked.
    pub fn has(&self, text: &str) -> bool {
        self.contains(&format!("{text}\0"))
    }

    /// Only a build with assertions has `NIR_DEBUG` and its flags. A flag is looked for, since any
    /// Gallium library with r600 has a name that ends in the variable's.
    pub fn has_assertions(&self) -> bool {
        self.has("print_vs")
    }

    /// Whether the library has a variable of just this name.
    pub fn has_variable(&self, name: &str) -> bool {
        self.has(name) && (name != "NIR_DEBUG" || self.has_assertions())
    }

    /// Whether the library may read a variable of this name. Only a worker can tell if it does.
    pub fn may_name_variable(&self, name: &str) -> bool {
        // A short name occurs by chance in any binary, so it must be a whole string.
        if name.trim_matches('_').contains('_') {
            self.contains(name)
        } else {
            self.has(&format!("\0{name}"))
        }
    }

    /// The whole C strings that contain `text`.
    pub fn containing<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        memmem::find_iter(&self.0, text).filter_map(|at| {
            let start = memchr::memrchr(0, &self.0[..at]).map_or(0, |nul| nul + 1);
            let end = at + memchr::memchr(0, &self.0[at..])?;
            str::from_utf8(&self.0[start..end]).ok()
        })
    }

    /// The string that `text` is most likely a misspelling of.
    pub fn nearest(&self, text: &str) -> Option<&str> {
        let distance_to = |candidate: &str| {
            if candidate.eq_ignore_ascii_case(text) {
                0
            } else {
                strsim::osa_distance(candidate, text)
            }
        };
        let (distance, nearest) = self
            .0
            .split(|&byte| byte == 0)
            .filter(|bytes| bytes.len().abs_diff(text.len()) <= 2)
            .filter_map(|bytes| str::from_utf8(bytes).ok())
            .map(|candidate| (distance_to(candidate), candidate))
            .min()?;
        (distance <= (text.len() / 4).min(2)).then_some(nearest)
    }

    /// The passes that `NIR_SKIP` can skip. A build with assertions validates `after PASS in FILE`
    /// or, in older releases, `after PASS`.
    pub fn nir_passes(&self) -> Vec<&str> {
        let is_identifier = |name: &&str| {
            name.contains('_')
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let mut names: Vec<_> = self
            .containing("after ")
            .filter_map(|message| message.strip_prefix("after "))
            .map(|rest| rest.split_once(" in ").map_or(rest, |(name, _)| name))
            .filter(is_identifier)
            // The message that the skip prints tells a pass from other validation points.
            .filter(|name| self.has(name))
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// Where `library` may find the libraries that it needs, as paths from its own folder.
pub(super) fn neighbours(library: &Path) -> Option<Vec<PathBuf>> {
    let source = ReadCache::new(File::open(library).ok()?);
    let table = NativeFile::parse(&source).ok()?.elf_dynamic_table().ok()?;
    let strings = |tags: &[_]| -> Vec<&str> {
        table
            .iter()
            .filter(|entry| tags.contains(&entry.tag))
            .filter_map(|entry| str::from_utf8(table.string(entry).ok()?).ok())
            .collect()
    };
    let needed = strings(&[DT_NEEDED]);
    let search_paths = strings(&[DT_RUNPATH, DT_RPATH]);
    let mut places = Vec::new();
    for folder in search_paths.iter().flat_map(|list| list.split(':')) {
        let Some(rest) = folder
            .strip_prefix("$ORIGIN")
            .or(folder.strip_prefix("${ORIGIN}"))
        else {
            continue;
        };
        for name in &needed {
            places.push(Path::new(&format!(".{rest}")).join(name));
        }
    }
    Some(places)
}

/// Whether this process could load `library`; a system may have drivers for other architectures.
pub(super) fn is_native(library: &Path) -> bool {
    // An ELF header has the word size at byte 4 and the machine at byte 18.
    let architecture = |path: &Path| {
        let mut header = [0; 20];
        File::open(path).ok()?.read_exact_at(&mut header, 0).ok()?;
        Some([header[4], header[18], header[19]])
    };
    architecture(library) == architecture(Path::new("/proc/self/exe"))
}

#[cfg(test)]
impl From<&str> for Strings {
    fn from(text: &str) -> Self {
        Self(Arc::new(text.as_bytes().to_vec()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_are_the_validation_points_that_can_be_skipped() {
        let strings = Strings::from(
            "\0after nir_opt_cse in ../a.c\0after nir_opt_cse in ../b.c\0nir_opt_cse\0after nir_opt_dce\0nir_opt_dce\0\
             after spirv_to_nir in ../a.c\0after the end\0",
        );
        assert_eq!(strings.nir_passes(), ["nir_opt_cse", "nir_opt_dce"]);
    }
}
