//! Which apps, statistics and stages a comparison looks at.

use std::collections::BTreeMap;

use crate::model::catalogue::stage_key;
use crate::model::{Run, Shader, without_width};

/// The part of two runs to compare. An empty list leaves nothing out.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Filter {
    /// The apps' exact short names.
    pub apps: Vec<String>,
    /// Names in any letter case. They alone decide which shaders are affected, and keep this order.
    pub statistics: Vec<String>,
    /// Keys such as `fs`, or any driver's names for them.
    pub stages: Vec<String>,
    /// Counts the changes of shaders that also differ between identical compiles.
    #[serde(skip)]
    pub include_unstable: bool,
}

impl Filter {
    /// Whether the stage with this key is the one that `typed` names, or one of its widths.
    pub fn names_stage(typed: &str, key: &str) -> bool {
        let wanted = stage_key(typed);
        wanted == key || wanted == without_width(key)
    }

    pub fn keeps_everything(&self) -> bool {
        self.apps.is_empty() && self.statistics.is_empty() && self.stages.is_empty()
    }

    pub(super) fn keeps_app(&self, name: &str) -> bool {
        self.apps.is_empty() || self.apps.iter().any(|app| app == name)
    }

    fn keeps_stage(&self, key: &str) -> bool {
        self.stages
            .iter()
            .any(|typed| Self::names_stage(typed, key))
    }

    /// The kept shaders of an app, or none if the run lacks the app.
    pub(super) fn shaders_of<'a>(&self, run: &'a Run, app: Option<usize>) -> Vec<&'a Shader> {
        let Some(app) = app else {
            return Vec::new();
        };
        let shaders = run.shaders_of(app);
        if self.stages.is_empty() {
            return shaders.iter().collect();
        }
        // Matching a name is slow and a run has few stages, so each is matched once.
        let mut is_kept = BTreeMap::new();
        let mut kept = Vec::new();
        for shader in shaders {
            let stage = run.stage(shader);
            if *is_kept
                .entry(stage)
                .or_insert_with(|| self.keeps_stage(stage))
            {
                kept.push(shader);
            }
        }
        kept
    }
}
