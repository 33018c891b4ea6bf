//! Where in a library the code of each line of some sources starts, by its DWARF line tables.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use gimli::{Dwarf, EndianSlice, NativeEndian, Unit};
use object::{Object, ObjectSection};

type Reader<'a> = EndianSlice<'a, NativeEndian>;

/// For each line that has code, the addresses at which a piece of that starts. A line has none if
/// the linker has dropped its function, since nothing calls it.
pub type LineAddresses = BTreeMap<u32, Vec<u64>>;

/// One entry for each of `paths`, which start at the top of the repository. Gives `None` if the
/// library has no line tables.
pub fn line_addresses(library: &Path, paths: &[&str]) -> Result<Option<Vec<LineAddresses>>> {
    let read = || {
        let bytes = fs::read(library)?;
        let file = object::File::parse(&*bytes)?;
        if file.section_by_name(".debug_line").is_none() {
            return Ok(None);
        }
        let dwarf = Dwarf::load(|id| -> Result<Reader> {
            let Some(section) = file.section_by_name(id.name()) else {
                return Ok(Reader::default());
            };
            let compression = section.compressed_file_range()?.format;
            anyhow::ensure!(
                compression == object::CompressionFormat::None,
                "they are compressed"
            );
            Ok(Reader::new(section.data()?, NativeEndian))
        })?;
        let mut found = vec![LineAddresses::new(); paths.len()];
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            read_unit(&dwarf, &dwarf.unit(header)?, paths, &mut found)?;
        }
        anyhow::Ok(Some(found))
    };
    read().with_context(|| {
        format!(
            "cannot read the line tables of {}; build it with plain -g1",
            library.display()
        )
    })
}

fn read_unit(
    dwarf: &Dwarf<Reader>,
    unit: &Unit<Reader>,
    paths: &[&str],
    found: &mut [LineAddresses],
) -> Result<()> {
    let Some(program) = unit.line_program.clone() else {
        return Ok(());
    };
    let header = program.header();
    // For each number that the rows may give a file, its index in `paths`.
    let mut wanted = Vec::new();
    for number in 0..=header.file_names().len() as u64 {
        let mut whole = PathBuf::new();
        if let Some(file) = header.file(number) {
            whole.extend(
                unit.comp_dir
                    .map(|folder| folder.to_string_lossy().into_owned()),
            );
            for part in file.directory(header).into_iter().chain([file.path_name()]) {
                whole.push(&*dwarf.attr_string(unit, part)?.to_string_lossy());
            }
        }
        let whole = without_parents(&whole);
        let fitting = (0..paths.len()).filter(|&index| whole.ends_with(paths[index]));
        wanted.push(fitting.max_by_key(|&index| paths[index].len()));
    }
    if wanted.iter().all(Option::is_none) {
        return Ok(());
    }

    let mut rows = program.rows();
    let mut sequence = Vec::new();
    let mut start = None;
    while let Some((_, row)) = rows.next_row()? {
        let first_address = *start.get_or_insert(row.address());
        if !row.end_sequence() {
            if let Some(&Some(file)) = wanted.get(row.file_index() as usize)
                && let Some(line) = row.line().filter(|_| row.is_stmt())
            {
                sequence.push((file, line.get() as u32, row.address()));
            }
            continue;
        }
        start = None;
        // A row at the very end has no instruction, and the linker moves a dropped function to 0.
        for (file, line, address) in sequence.drain(..).filter(|&(.., at)| at < row.address()) {
            let addresses = found[file].entry(line).or_default();
            addresses.extend((first_address != 0).then_some(address));
        }
    }
    Ok(())
}

/// The tree that the library was built in may be gone, so this does not ask the file system.
fn without_parents(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
