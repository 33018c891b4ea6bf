//! The `[gate]` table of `shaderstat.toml` as it is written. The gate gives it its meaning.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use crate::model::Names;

/// From a statistic's name to its limit.
pub type LimitTable = BTreeMap<String, Spanned<toml::Value>>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GateSettings {
    pub max: LimitTable,
    #[serde(alias = "max_per_app")]
    pub max_per_app: LimitTable,
    #[serde(alias = "max_per_shader")]
    pub max_per_shader: LimitTable,
    pub budget: LimitTable,
    /// The limits of single apps, by name.
    #[serde(alias = "max_for_app")]
    pub max_for_app: BTreeMap<String, LimitTable>,
    #[serde(alias = "min_compiled")]
    pub min_compiled: Option<Spanned<toml::Value>>,
    #[serde(alias = "min_coverage")]
    pub min_coverage: Option<Spanned<toml::Value>>,
    #[serde(alias = "waivers")]
    pub waiver: Vec<Spanned<WaiverSettings>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WaiverSettings {
    pub key: Option<String>,
    #[serde(alias = "rules")]
    pub rule: Option<Names>,
    pub gpu: Option<String>,
    pub reason: String,
}
