//! The hash that shaderstat takes of a shader's code, where the driver reports none.
//!
//! It is kept among the shader's statistics, so that every store of results holds it. Hashes of
//! different forms of the code have different names, and so are never compared with each other.

use super::{ReportedStatistic, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeHash {
    form: CodeForm,
    value: u32,
}

/// What a hash is taken of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeForm {
    Binary,
    /// The driver's disassembly.
    Listing,
    /// ACO's final instructions, in a driver that cannot disassemble.
    Instructions,
    /// The driver's own digest of the binary, from before Mesa went from SHA-1 to BLAKE3.
    Sha1,
}

impl CodeForm {
    const ALL: [Self; 4] = [Self::Binary, Self::Listing, Self::Instructions, Self::Sha1];

    fn column(self) -> &'static str {
        match self {
            Self::Binary => "shaderstat code hash",
            Self::Listing => "shaderstat listing hash",
            Self::Instructions => "shaderstat ACO hash",
            Self::Sha1 => "shaderstat SHA-1 hash",
        }
    }
}

impl CodeHash {
    pub fn of<Part: AsRef<[u8]>>(form: CodeForm, parts: impl IntoIterator<Item = Part>) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        for part in parts {
            hasher.update(part.as_ref());
        }
        let value = hasher.finalize();
        Self { form, value }
    }

    /// Whether `column` holds such hashes, and so is not the driver's.
    pub fn is_column(column: &str) -> bool {
        CodeForm::ALL.iter().any(|form| form.column() == column)
    }

    pub fn statistic(self) -> ReportedStatistic {
        ReportedStatistic {
            name: self.form.column().to_owned(),
            value: Value::Unsigned(self.value.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::catalogue;

    #[test]
    fn the_catalogue_takes_every_form_for_a_hash_of_code() {
        for form in CodeForm::ALL {
            assert!(catalogue::is_hash_of_code(form.column()), "{form:?}");
        }
    }
}
