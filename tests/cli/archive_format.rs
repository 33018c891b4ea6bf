//! Reads and writes Fossilize archives, apart from the code under test. The benchmark uses it too.

use std::io::Read;

use serde_json::{Value, json};

/// The magic bytes and the format's version, which is the last byte.
pub const FILE_HEADER: &[u8; 16] = b"\x81FOSSILIZEDB\0\0\0\x06";
const GRAPHICS_PIPELINE_TAG: u32 = 6;
const RAW: u32 = 1;

#[derive(Clone)]
pub struct Entry {
    pub tag: u32,
    pub hash: String,
    encoding: u32,
    checksum: u32,
    pub decoded_size: u32,
    pub stored: Vec<u8>,
}

impl Entry {
    /// Reads one entry from the start of `bytes`, and moves `bytes` past it.
    fn read(bytes: &mut &[u8]) -> Self {
        let (header, rest) = bytes.split_at(56);
        let (tag, hash) = str::from_utf8(&header[..40]).unwrap().split_at(24);
        let word = |start: usize| u32::from_le_bytes(header[start..start + 4].try_into().unwrap());
        let (stored, rest) = rest.split_at(word(40) as usize);
        *bytes = rest;
        Self {
            tag: u32::from_str_radix(tag, 16).unwrap(),
            hash: hash.to_owned(),
            encoding: word(44),
            checksum: word(48),
            decoded_size: word(52),
            stored: stored.to_vec(),
        }
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(format!("{:024x}{}", self.tag, self.hash).bytes());
        let stored_size = self.stored.len() as u32;
        for word in [stored_size, self.encoding, self.checksum, self.decoded_size] {
            bytes.extend(word.to_le_bytes());
        }
        bytes.extend(&self.stored);
    }

    /// Leaves the entry with its tag and its hash, and no content.
    pub fn clear(&mut self) {
        self.store_raw(Vec::new());
    }

    fn payload(&self) -> Vec<u8> {
        let mut payload = Vec::new();
        if self.encoding == RAW {
            payload.extend(&self.stored);
        } else {
            let mut decoder = flate2::read::ZlibDecoder::new(&self.stored[..]);
            decoder.read_to_end(&mut payload).unwrap();
        }
        payload
    }

    /// Replaces `old` with `new` in the JSON that the entry starts with.
    pub fn replace_in_json(&mut self, old: &str, new: &str) {
        let payload = self.payload();
        // In a module's entry, a zero byte and the SPIR-V follow the JSON.
        let end = payload.iter().position(|&byte| byte == 0);
        let (json, spirv) = payload.split_at(end.unwrap_or(payload.len()));
        let json = str::from_utf8(json).unwrap().replace(old, new);
        self.store_raw([json.as_bytes(), spirv].concat());
    }

    pub fn store_raw(&mut self, payload: Vec<u8>) {
        self.stored = payload;
        self.encoding = RAW;
        self.checksum = crc32fast::hash(&self.stored);
        self.decoded_size = self.stored.len() as u32;
    }
}

#[derive(Clone)]
pub struct Archive {
    pub entries: Vec<Entry>,
}

impl Archive {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut rest = bytes.strip_prefix(FILE_HEADER).unwrap();
        let mut entries = Vec::new();
        while !rest.is_empty() {
            entries.push(Entry::read(&mut rest));
        }
        Self { entries }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = FILE_HEADER.to_vec();
        for entry in &self.entries {
            entry.write(&mut bytes);
        }
        bytes
    }

    /// Replaces each graphics pipeline with `count` twins. `vary` gets each one's create info and number.
    pub fn multiply(&mut self, count: u64, vary: impl Fn(&mut Value, u64)) {
        for entry in std::mem::take(&mut self.entries) {
            if entry.tag != GRAPHICS_PIPELINE_TAG {
                self.entries.push(entry);
                continue;
            }
            let mut document: Value = serde_json::from_slice(&entry.payload()).unwrap();
            let original = document["graphicsPipelines"][&entry.hash].take();
            for number in 0..count {
                let mut info = original.clone();
                vary(&mut info, number);
                let mut twin = entry.clone();
                twin.hash = format!(
                    "{:016x}",
                    u64::from_str_radix(&entry.hash, 16).unwrap() ^ number
                );
                document["graphicsPipelines"] = json!({ &twin.hash: info });
                twin.store_raw(document.to_string().into_bytes());
                self.entries.push(twin);
            }
        }
    }
}

/// Gives up to 32 twins other values of state that no shader depends on.
pub fn vary_fixed_function(info: &mut Value, number: u64) {
    let rasterization = &mut info["rasterizationState"];
    rasterization["cullMode"] = (number % 2).into();
    rasterization["frontFace"] = (number / 2 % 2).into();
    rasterization["depthBiasConstantFactor"] = ((number / 4) as f64).into();
}
