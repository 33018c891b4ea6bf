//! The rules in force: the defaults, then `shaderstat.toml`, then the command line.

use anyhow::{Context, Result, bail, ensure};

use super::limit::names;
use super::waiver::Waiver;
use super::{Check, Limit, Scope};
use crate::config::{LimitTable, Settings};
use crate::diff::{Comparison, Statistic};
use crate::run::catalogue::{self, Role};
use crate::run::{Amount, Fit, Key};

/// 0.1%.
const DEFAULT_GROWTH: Limit = Limit::Percent(Amount::from_millionths(100_000));

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// A later one replaces an earlier one.
    pub(super) limits: Vec<StatedLimit>,
    pub(super) allowed: Vec<Check>,
    pub(super) waivers: Vec<Waiver>,
}

#[derive(Clone, Debug)]
pub(super) struct StatedLimit {
    pub scope: Scope,
    /// The one app that it is for.
    pub app: Option<String>,
    /// As typed.
    pub statistic: String,
    pub limit: Limit,
    /// Its file and line, unless it is from the command line.
    pub place: Option<String>,
}

impl StatedLimit {
    pub fn is_for_app(&self, name: &str) -> bool {
        let found = (self.app.as_ref()).and_then(|app| Key::new(app).in_app(name));
        found.is_some_and(|found| found.fit == Fit::Whole)
    }

    pub fn origin(&self) -> &str {
        self.place.as_deref().unwrap_or(self.scope.option())
    }
}

impl Policy {
    /// The default rules, with what `shaderstat.toml` adds.
    pub fn new(settings: &Settings) -> Result<Self> {
        let gate = &settings.gate;
        let mut policy = Self::default();
        let tables = [&gate.max, &gate.max_per_app, &gate.max_per_shader];
        for (scope, table) in Scope::ALL.into_iter().zip(tables) {
            policy.read_limits(settings, table, scope, None)?;
        }
        for (app, table) in &gate.max_for_app {
            policy.read_limits(settings, table, Scope::App, Some(app))?;
        }
        for waiver in &gate.waiver {
            let place = settings.place(waiver);
            let read = Waiver::new(waiver.get_ref(), &place).context(place)?;
            policy.waivers.push(read);
        }
        Ok(policy)
    }

    fn read_limits(
        &mut self,
        settings: &Settings,
        table: &LimitTable,
        scope: Scope,
        app: Option<&str>,
    ) -> Result<()> {
        let first = self.limits.len();
        for (name, value) in table {
            let (name, place) = (name.trim(), settings.place(value));
            let limit = match value.get_ref() {
                toml::Value::String(text) => text.parse(),
                toml::Value::Integer(units) => units.to_string().parse(),
                toml::Value::Float(units) => units.to_string().parse(),
                _ => bail!("{place}: {name:?} needs a limit, such as \"0.5%\" or 12"),
            };
            let is_twin = |other: &&StatedLimit| are_one_statistic(&other.statistic, name);
            if let Some(twin) = self.limits[first..].iter().find(is_twin) {
                let other = &twin.statistic;
                bail!("{place}: {name:?} and {other:?} are the same statistic; keep one of them");
            }
            self.limits.push(StatedLimit {
                scope,
                app: app.map(str::to_owned),
                statistic: name.to_owned(),
                limit: limit.context(place.clone())?,
                place: Some(place),
            });
        }
        Ok(())
    }

    /// Replaces every limit that `statistic` has in `scope`, as the command line does.
    pub fn set_limit(&mut self, scope: Scope, statistic: &str, limit: Limit) {
        self.limits.push(StatedLimit {
            scope,
            app: None,
            statistic: statistic.to_owned(),
            limit,
            place: None,
        });
    }

    /// Reports what breaks `check`, and lets it pass.
    pub fn allow(&mut self, check: Check) {
        self.allowed.push(check);
    }

    /// The limit on `statistic` in `scope`, and for `app` where the scope is that of apps.
    pub(super) fn limit(&self, statistic: &Statistic, scope: Scope, app: Option<&str>) -> Limit {
        let stated = self.limits.iter().rfind(|stated| {
            stated.scope == scope
                && (stated.app.is_none() || app.is_some_and(|app| stated.is_for_app(app)))
                && names(&stated.statistic, statistic)
        });
        match (stated, scope) {
            (Some(stated), _) => stated.limit,
            (None, Scope::Total) => default_limit(statistic.role),
            (None, _) => Limit::Unlimited,
        }
    }

    /// Fails for a statistic that is neither in the catalogue nor among `columns`, the names that
    /// the driver gives its own. It needs no run, so it can come before a long compile.
    pub fn check_names(&self, columns: &[&str]) -> Result<()> {
        let limited = (self.limits.iter()).map(|stated| (&stated.statistic, stated.origin()));
        let waived = self.waivers.iter().flat_map(|waiver| {
            (waiver.statistics.iter()).map(|statistic| (statistic, waiver.place.as_str()))
        });
        let mut columns = columns.to_vec();
        for column in catalogue::columns() {
            columns.push(column);
        }
        let quantities = || {
            let known = columns.iter().map(|column| catalogue::describe(column));
            known.filter(|found| found.is_quantity())
        };
        for (name, origin) in limited.chain(waived) {
            if quantities().any(|known| known.is_named(name)) {
                continue;
            }
            let spellings = quantities()
                .map(|known| known.name)
                .chain(Check::ALL.map(Check::name));
            let hint = match nearest(name, spellings.filter(|other| other != name)) {
                Some(other) => format!("did you mean {other}?"),
                None => "name it as reports do, such as Instrs".to_owned(),
            };
            bail!("{origin}: unknown statistic {name:?}; {hint}");
        }
        Ok(())
    }

    /// Fails for a statistic that nobody knows, and for one on the command line that none of
    /// `comparisons` has. A file may serve several drivers, so it may name any known one.
    pub(super) fn check_against(&self, comparisons: &[&Comparison]) -> Result<()> {
        let runs = (comparisons.iter()).flat_map(|compared| [compared.before, compared.after]);
        let columns = runs.flat_map(|run| run.columns());
        self.check_names(&columns.map(|column| column.name()).collect::<Vec<_>>())?;
        if (comparisons.iter()).all(|compared| compared.matched_count() == 0) {
            return Ok(());
        }
        let statistics = || {
            comparisons
                .iter()
                .flat_map(|compared| compared.statistics())
        };
        for stated in self.limits.iter().filter(|stated| stated.place.is_none()) {
            let mut present: Vec<&str> = Vec::new();
            for statistic in statistics() {
                if !present.contains(&statistic.name) {
                    present.push(statistic.name);
                }
            }
            ensure!(
                statistics().any(|statistic| names(&stated.statistic, statistic)),
                "{}: these runs do not both have {}; they have {}",
                stated.origin(),
                stated.statistic,
                present.join(", ")
            );
        }
        Ok(())
    }
}

pub(super) fn default_limit(role: Role) -> Limit {
    match role {
        Role::Instructions | Role::CodeSize => DEFAULT_GROWTH,
        Role::Spills | Role::Scratch => Limit::Units(Amount::ZERO),
        _ => Limit::Unlimited,
    }
}

fn are_one_statistic(first: &str, second: &str) -> bool {
    first.eq_ignore_ascii_case(second)
        || catalogue::named(first).any(|known| known.is_named(second))
}

fn nearest<'a>(typed: &str, spellings: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&typed.to_lowercase(), &other.to_lowercase());
    spellings
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|best| likeness(best) > 0.85)
}
