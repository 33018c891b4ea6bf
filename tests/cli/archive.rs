//! Fossilize archives that tests take apart, to plant one fault in them.

use std::fs;

pub use crate::archive_format::{Archive, Entry, FILE_HEADER};
use crate::support::{Sandbox, finish};

const MODULE_TAG: u32 = 4;
const COMPUTE_PIPELINE_TAG: u32 = 7;

impl Archive {
    pub fn pack(sandbox: &Sandbox, paths: &str) -> Self {
        sandbox.run(&format!("pack {paths} -o packed.foz")).exits(0);
        Self::parse(&fs::read(sandbox.path("packed.foz")).unwrap())
    }

    /// Three compute pipelines. The last two entries are the third one's module and the pipeline itself.
    pub fn good() -> Self {
        let sandbox = Sandbox::with_shaders(3);
        let mut archive = Self::pack(&sandbox, "shaders/s1.comp shaders/s2.comp");
        // The three shaders have the same layouts, so the archive already holds the third one's.
        let mut third = Self::pack(&sandbox, "shaders/s0.comp");
        archive.entries.push(third.take_last(MODULE_TAG));
        archive.entries.push(third.take_last(COMPUTE_PIPELINE_TAG));
        archive
    }

    /// As [`Self::good`], but the third pipeline crashes the driver.
    pub fn crashing() -> Self {
        let sandbox = Sandbox::with_shaders(1);
        let [_, module] = sandbox.good_and_crashing_module();
        sandbox.write("crashing.spv", module);
        Self::good().with_module_of(Self::pack(&sandbox, "crashing.spv"))
    }

    /// As [`Self::good`], but the third pipeline takes minutes and gigabytes to compile.
    pub fn slow() -> Self {
        const DEPTH: u32 = 18;
        let mut source = "#version 450
            layout(binding = 0) buffer Data { float values[]; };
            float step0(float x) { return sin(x) * x + 1.0; }\n"
            .to_owned();
        // The driver inlines every call, so each level doubles the code.
        for level in 1..=DEPTH {
            let inner = level - 1;
            source +=
                &format!("float step{level}(float x) {{ return step{inner}(step{inner}(x)); }}\n");
        }
        source +=
            &format!("void main() {{ values[0] = step{DEPTH}(values[gl_GlobalInvocationID.x]); }}");

        let sandbox = Sandbox::new();
        sandbox.write("slow.comp", source);
        let mut glslang = sandbox.program("glslangValidator");
        finish(glslang.args(["-V", "slow.comp", "-o", "slow.spv"])).exits(0);
        Self::good().with_module_of(Self::pack(&sandbox, "slow.spv"))
    }

    /// Gives the last module the code of `other`'s. All hashes stay as they are.
    fn with_module_of(mut self, mut other: Self) -> Self {
        let old = self.last_module();
        let mut new = other.take_last(MODULE_TAG);
        new.replace_in_json(&new.hash.clone(), &old.hash);
        new.hash = old.hash.clone();
        *old = new;
        self
    }

    pub fn last_module(&mut self) -> &mut Entry {
        let position = self.last_position(MODULE_TAG);
        &mut self.entries[position]
    }

    pub fn take_last_module(&mut self) -> Entry {
        self.take_last(MODULE_TAG)
    }

    pub fn last_pipeline_hash(&self) -> &str {
        &self.entries[self.last_position(COMPUTE_PIPELINE_TAG)].hash
    }

    fn take_last(&mut self, tag: u32) -> Entry {
        self.entries.remove(self.last_position(tag))
    }

    fn last_position(&self, tag: u32) -> usize {
        let position = self.entries.iter().rposition(|entry| entry.tag == tag);
        position.unwrap()
    }
}

impl Sandbox {
    /// A sandbox that holds `archive` under `name`.
    pub fn with_archive(name: &str, archive: &Archive) -> Self {
        let sandbox = Self::new();
        sandbox.write(name, archive.to_bytes());
        sandbox
    }
}
