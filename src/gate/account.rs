//! Where each pipeline and shader of either run ends: judged, waived, or not judged for a reason.

use serde::Serialize;

use super::Check;
use crate::model::FailureKind;

/// Why the figures of a pipeline or a shader were not judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The corpus has it, but for an API that neither side uses.
    OtherApi,
    /// `--only` or `--sample` kept it out of a run.
    LeftOut,
    /// The base has no record of its pipeline.
    New,
    /// The base has no record of it, and it did not reach the head's driver.
    NewAndUnsupported,
    NotTriedInBase,
    /// The device cannot run it, on either side.
    Unsupported,
    FailsInBase,
    /// The base has no figures for it, and is a CSV or a partial run, which cannot say why.
    MayFailInBase,
    Fixed,
    UnstableInBase,
    LostStatistic,
    NewlyUnstable,
    Lost,
    NewlyFailing,
}

impl Reason {
    /// The rule that it breaks. Only a reason that the head cannot cause may have none, so this
    /// match must never get a wildcard arm.
    pub fn rule(self) -> Option<Check> {
        match self {
            Self::NewlyFailing => Some(Check::NewFailures),
            Self::Lost => Some(Check::LostShaders),
            Self::NewlyUnstable => Some(Check::NewInstability),
            Self::LostStatistic => Some(Check::LostStatistics),
            // The command line decides these.
            Self::OtherApi | Self::LeftOut => None,
            // The base has no figures that the head could be held to.
            Self::New
            | Self::NewAndUnsupported
            | Self::NotTriedInBase
            | Self::Unsupported
            | Self::FailsInBase
            | Self::MayFailInBase
            | Self::Fixed
            | Self::UnstableInBase => None,
        }
    }
}

/// A pipeline has the greatest standing of its shaders. The reasons that break a rule are greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Judged,
    /// A waiver excuses something about it that would have told against the change.
    Waived,
    NotJudged(Reason),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Standings {
    /// The sum of the other three.
    pub total: usize,
    pub judged: usize,
    pub waived: usize,
    pub not_judged: usize,
}

impl Standings {
    fn add(&mut self, standing: Standing, count: usize) {
        self.total += count;
        match standing {
            Standing::Judged => self.judged += count,
            Standing::Waived => self.waived += count,
            Standing::NotJudged(_) => self.not_judged += count,
        }
    }
}

/// What was not judged for one reason.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unjudged {
    pub reason: Reason,
    pub pipelines: usize,
    pub shaders: usize,
    /// The key of the first. The inputs of another API have none, since they are not opened.
    pub example: Option<String>,
    /// How the first failed, if it did.
    #[serde(skip)]
    pub failure: Option<FailureKind>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Account {
    pub pipelines: Standings,
    pub shaders: Standings,
    /// Sorted by reason. They add up to what is not judged.
    pub reasons: Vec<Unjudged>,
    /// The Vulkan files beside an OpenGL run. They are not opened, so their pipelines are unknown.
    pub vulkan_files: usize,
}

impl Account {
    pub(super) fn add_pipelines(&mut self, standing: Standing, count: usize) {
        self.pipelines.add(standing, count);
        if let Standing::NotJudged(reason) = standing {
            self.unjudged(reason).pipelines += count;
        }
    }

    pub(super) fn add_shader(&mut self, standing: Standing) {
        self.shaders.add(standing, 1);
        if let Standing::NotJudged(reason) = standing {
            self.unjudged(reason).shaders += 1;
        }
    }

    pub(super) fn unjudged(&mut self, reason: Reason) -> &mut Unjudged {
        let reasons = &mut self.reasons;
        let found = reasons.binary_search_by_key(&reason, |unjudged| unjudged.reason);
        if let Err(place) = found {
            let empty = Unjudged {
                reason,
                pipelines: 0,
                shaders: 0,
                example: None,
                failure: None,
            };
            reasons.insert(place, empty);
        }
        let (Ok(place) | Err(place)) = found;
        &mut reasons[place]
    }
}
