//! Sorts the words of a heading or a sentence into GPUs, makers, corpora and all the rest.
//!
//! Nothing here tries to understand prose. A word that is not known makes its text say "more", and
//! such a text is left alone.

use super::gpu_names::{GpuName, Maker};
use crate::driver::{Gpu, Vendor};
use crate::model::InputKind;

const SEPARATORS: &str = ",:;()[]/-_";

/// A GPU and a configuration that a series measures.
#[derive(Clone, Debug)]
pub struct Target {
    /// The one name that all of the GPU's names come to.
    pub chip: String,
    /// A real device may have a name that tells of none.
    vendor: Option<&'static Vendor>,
    pub label: Option<String>,
    pub input_kind: InputKind,
}

impl Target {
    /// `gpu` is what `--gpu` takes, or a device's name for itself.
    pub fn new(gpu: &str, label: Option<String>, input_kind: InputKind) -> Self {
        let names = Wording::read(gpu, None).gpus;
        let chip = match names.iter().rfind(|name| name.chips.len() == 1) {
            Some(name) => name.chips[0].clone(),
            None => gpu.to_lowercase(),
        };
        Self {
            vendor: Gpu::parse(&chip).ok().map(|gpu| gpu.vendor),
            chip,
            label,
            input_kind,
        }
    }

    fn is_made_by(&self, maker: &Maker) -> bool {
        self.vendor
            .is_some_and(|vendor| maker.compiles(vendor, self.input_kind))
    }
}

#[derive(Default)]
pub struct Wording {
    pub gpus: Vec<GpuName>,
    pub makers: Vec<Maker>,
    /// `fossil-db` stands for pipelines, and `shader-db` for programs.
    pub corpora: Vec<InputKind>,
    /// Whether a label was looked for, and not found.
    pub lacks_label: bool,
    pub other_words: Vec<String>,
}

/// The words of `text`, in lower case.
pub fn words_of(text: &str) -> Vec<String> {
    text.split(|letter: char| letter.is_whitespace() || SEPARATORS.contains(letter))
        .map(|word| word.trim_end_matches(['.', '!']).to_lowercase())
        .filter(|word| !word.is_empty())
        .collect()
}

impl Wording {
    pub fn read(text: &str, label: Option<&str>) -> Self {
        Self::of_words(words_of(text), label)
    }

    /// Reads a whole message for the GPUs that it mentions, as in `GFX9+` or `ir3's`.
    pub fn of_prose(text: &str) -> Self {
        let is_mark = |letter: char| !letter.is_alphanumeric() && letter != '.';
        Self::read(&text.replace(is_mark, " "), None)
    }

    pub fn of_words(mut words: Vec<String>, label: Option<&str>) -> Self {
        let mut wording = Self::default();
        // The label goes first, since it may hold any word.
        for word in words_of(label.unwrap_or_default()) {
            match words.iter().rposition(|other| *other == word) {
                Some(index) => drop(words.remove(index)),
                None => wording.lacks_label = true,
            }
        }
        let mut rest = &words[..];
        while !rest.is_empty() {
            rest = &rest[wording.take_name(rest)..];
        }
        wording
    }

    /// Takes in the name or the word that `words` start with, and returns its length.
    fn take_name(&mut self, words: &[String]) -> usize {
        for length in (1..=words.len().min(GpuName::MAX_WORDS)).rev() {
            let name = &words[..length];
            if let Some(corpus) = corpus_named(&name.concat()) {
                self.corpora.push(corpus);
            } else if length == 1
                && let Some(maker) = Maker::of(&name[0])
            {
                self.makers.push(maker);
            } else if let Some(gpu) = GpuName::of(name) {
                self.gpus.push(gpu);
            } else {
                continue;
            }
            return length;
        }
        self.other_words.push(words[0].clone());
        1
    }

    /// Whether it has no other words than `allowed`, which has spaces between them.
    pub fn has_only(&self, allowed: &str) -> bool {
        let is_allowed = |word: &String| allowed.split_whitespace().any(|known| known == word);
        self.other_words.iter().all(is_allowed)
    }

    /// Whether each GPU, vendor and driver that it mentions belongs to one of `targets`.
    pub fn mentions_only(&self, targets: &[&Target]) -> bool {
        let has_gpu = |name: &GpuName| targets.iter().any(|target| name.covers(&target.chip));
        let has_maker = |maker: &Maker| {
            targets
                .iter()
                .filter_map(|target| target.vendor)
                .any(|vendor| maker.is_of(vendor))
        };
        self.gpus.iter().all(has_gpu) && self.makers.iter().all(has_maker)
    }

    /// Whether every GPU and every maker that it names is that of `target`.
    pub fn names_only(&self, target: &Target) -> bool {
        self.gpus.iter().all(|name| name.covers(&target.chip))
            && self.makers.iter().all(|maker| target.is_made_by(maker))
    }

    /// Whether `target` is among those that it names. With no name at all, every target is.
    pub fn includes(&self, target: &Target) -> bool {
        if self.gpus.is_empty() {
            self.makers.is_empty() || self.makers.iter().any(|maker| target.is_made_by(maker))
        } else {
            self.gpus.iter().any(|name| name.covers(&target.chip))
        }
    }
}

fn corpus_named(name: &str) -> Option<InputKind> {
    match name {
        "fossil" | "fossils" | "fossildb" | "fossilsdb" | "foz" | "fozdb" => {
            Some(InputKind::Pipelines)
        }
        "shaderdb" => Some(InputKind::Programs),
        _ => None,
    }
}
