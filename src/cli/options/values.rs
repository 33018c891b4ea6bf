//! The names and the help of the values that options take.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::gate::Check;
use crate::model::Validation;
use crate::report::series::SeriesFormat;
use crate::report::{Format, SummaryFormat};

const JSON_HELP: &str = "For programs; see docs/reference/json.md";

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Text,
            Self::Commit,
            Self::ShaderDb,
            Self::Markdown,
            Self::Json,
            Self::Html,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let value = |name, help| PossibleValue::new(name).help(help);
        Some(match self {
            Self::Text => value("text", "What report-fossil.py prints"),
            Self::Commit => value(
                "commit",
                "A heading and the affected block, for a commit message",
            ),
            Self::ShaderDb => {
                value("shader-db", "What shader-db's report.py prints").alias("shaderdb")
            }
            Self::Markdown => value("markdown", "For a merge request").alias("md"),
            Self::Json => value("json", JSON_HELP),
            Self::Html => value("html", "One page with charts, which works offline").alias("htm"),
        })
    }
}

impl ValueEnum for SummaryFormat {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Text, Self::Json]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Text => PossibleValue::new("text")
                .help("For people")
                .alias("commit"),
            Self::Json => PossibleValue::new("json").help(JSON_HELP),
        })
    }
}

impl ValueEnum for SeriesFormat {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Text, Self::Markdown, Self::Json]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Text => SummaryFormat::Text.to_possible_value(),
            Self::Markdown => Some(
                PossibleValue::new("markdown")
                    .help("The review of --check, for a merge request")
                    .alias("md"),
            ),
            Self::Json => SummaryFormat::Json.to_possible_value(),
        }
    }
}

impl ValueEnum for Check {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = match self {
            Self::NewFailures => {
                "A pipeline newly crashes, times out, runs out of memory or is rejected"
            }
            Self::NewFlakiness => "More than one pipeline crashes in the head alone, then compiles",
            Self::NewInstability => "A shader differs between identical compiles in the head alone",
            Self::CompileTime => {
                "Compiling takes 25% longer, or one pipeline threefold and a second longer"
            }
            Self::LostShaders => "A shader of the base is gone",
            Self::LostStatistics => "A shader no longer has a statistic that has a limit",
            Self::NothingInCommon => "The runs share no shader",
            Self::UnreadableInput => "A file of the corpus cannot be read on one side or both",
        };
        Some(
            PossibleValue::new(self.name())
                .help(help)
                .aliases(self.other_name()),
        )
    }
}

impl ValueEnum for Validation {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}
