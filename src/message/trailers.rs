//! Finds where a message's prose ends and its trailers begin.

use super::lines::Line;
use super::{is_blank, is_indented};

/// The names of trailers that have no hyphen, in lower case.
const ONE_WORD_NAMES: [&str; 9] = [
    "bug",
    "bugzilla",
    "cc",
    "closes",
    "fixes",
    "link",
    "ref",
    "references",
    "resolves",
];

/// The index after the last line that is neither empty nor a trailer.
pub fn end_of_prose(lines: &[&str]) -> usize {
    let mut end = lines.len();
    for (index, line) in lines.iter().enumerate().skip(1).rev() {
        // An indented line may continue a trailer above it.
        let is_continued = is_indented(line) && !is_blank(line);
        if is_trailer(line) || (is_blank(line) && end == index + 1) {
            end = index;
        } else if !is_continued {
            break;
        }
    }
    start_of_mixed_trailers(lines).map_or(end, |start| start.min(end))
}

/// Git takes the whole last paragraph for trailers if it has a sign-off, and a quarter of its lines
/// look like trailers. Comments after it do not count. Gives the index after the prose before it.
fn start_of_mixed_trailers(lines: &[&str]) -> Option<usize> {
    let is_text = |line: &&str| !is_blank(line) && !line.starts_with('#');
    let last = lines.iter().rposition(is_text)?;
    let blank = lines[..last].iter().rposition(|line| is_blank(line))?;
    let paragraph = &lines[blank + 1..=last];
    let trailers = paragraph.iter().filter(|line| is_trailer(line)).count();
    let has_figures = paragraph
        .iter()
        .any(|line| !matches!(Line::read(line), Line::Other));
    let prose = lines[..blank].iter().rposition(|line| !is_blank(line))?;
    (trailers * 4 >= paragraph.len() && !has_figures).then_some(prose + 1)
}

/// `Reviewed-by: ...` is a trailer, but `v2: ...` and a statistic are not.
pub fn is_trailer(line: &str) -> bool {
    if line.starts_with("(cherry picked from") {
        return true;
    }
    let Some((name, _)) = line.split_once(": ") else {
        return false;
    };
    let name = name.to_lowercase();
    let is_hyphenated = name.contains('-')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    // `fossil-db: ...` and `shader-db: ...` are prose.
    let is_name =
        (is_hyphenated && !name.ends_with("-db")) || ONE_WORD_NAMES.contains(&name.as_str());
    is_name && matches!(Line::read(line), Line::Other)
}
