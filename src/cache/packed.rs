//! Text that is kept compressed until it is needed.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Packed(#[serde(with = "serde_bytes")] Vec<u8>);

impl Packed {
    pub fn new(text: &str) -> Self {
        let mut bytes = Vec::new();
        let packed =
            DeflateEncoder::new(text.as_bytes(), Compression::new(3)).read_to_end(&mut bytes);
        packed.expect("reading from memory cannot fail");
        Self(bytes)
    }

    pub fn text(&self) -> std::io::Result<String> {
        std::io::read_to_string(DeflateDecoder::new(&self.0[..]))
    }
}
