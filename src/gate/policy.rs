//! The rules in force: the defaults, then `shaderstat.toml`, then the command line.

use std::cell::LazyCell;

use anyhow::{Context, Result, bail, ensure};
use toml::Spanned;

use super::budget::Budget;
use super::derived::LOST_EFFECTS;
use super::limit::{Group, names};
use super::naming::{Ambiguous, AppNames};
use super::waiver::Waiver;
use super::{Check, Limit, Scope, Share};
use crate::diff::{Comparison, Statistic};
use crate::model::MAX_PATTERNS;
use crate::model::catalogue::Figure;
use crate::model::{Fit, Key, catalogue};
use crate::settings::{LimitTable, Settings};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// A later limit replaces an earlier one.
    pub(super) limits: Vec<StatedLimit>,
    /// The same holds for these.
    pub(super) budgets: Vec<Budget>,
    pub(super) allowed: Vec<Check>,
    pub(super) waivers: Vec<Waiver>,
    /// The share of the pipelines that must compile on both sides.
    pub min_compiled: Option<Share>,
    /// The share of the changed lines that the corpus must run.
    pub min_coverage: Option<Share>,
}

#[derive(Clone, Debug)]
pub(super) struct StatedLimit {
    pub scope: Scope,
    /// The one app that it is for.
    pub app: Option<String>,
    /// The name as it was typed.
    pub statistic: String,
    pub limit: Limit,
    /// Its file and line, unless it is from the command line.
    pub place: Option<String>,
}

impl StatedLimit {
    pub fn origin(&self) -> &str {
        self.place.as_deref().unwrap_or(self.scope.option())
    }
}

/// The limits that name one statistic, each with its index in the policy.
pub(super) struct StatedLimits<'a>(Vec<(usize, &'a StatedLimit)>);

impl<'a> StatedLimits<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The one in force in `scope`, where `own` are the indices of the limits for the app in hand.
    pub fn last(&self, scope: Scope, own: &[usize]) -> Option<&'a StatedLimit> {
        let (_, stated) = self.0.iter().rfind(|(index, stated)| {
            stated.scope == scope && (stated.app.is_none() || own.contains(index))
        })?;
        Some(stated)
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
        // An app's own limit replaces that of a pattern.
        let mut for_apps: Vec<_> = gate.max_for_app.iter().collect();
        for_apps.sort_by_key(|(app, _)| (!app.contains('*'), app.len()));
        for (app, table) in for_apps {
            policy.read_limits(settings, table, Scope::App, Some(app))?;
        }
        // A statistic's own budget replaces that of its kind.
        let mut budgets: Vec<_> = gate.budget.iter().collect();
        budgets.sort_by_key(|(name, _)| Figure::named(name.trim()).is_none());
        for (name, value) in budgets {
            let place = settings.place(value);
            let limit = read_limit(name, value).context(place.clone())?;
            let budget = Budget::new(name.trim(), limit, Some(place.clone()));
            policy.budgets.push(budget.context(place)?);
        }
        let share = |value: &Spanned<toml::Value>| {
            let text = value.get_ref().as_str().map(str::to_owned);
            let text = text.unwrap_or_else(|| value.get_ref().to_string());
            text.parse::<Share>().with_context(|| settings.place(value))
        };
        policy.min_compiled = gate.min_compiled.as_ref().map(share).transpose()?;
        policy.min_coverage = gate.min_coverage.as_ref().map(share).transpose()?;
        let keys = gate.waiver.iter().flat_map(|waiver| &waiver.get_ref().key);
        ensure!(
            keys.filter(|key| key.contains('*')).count() <= MAX_PATTERNS,
            "{} is over the limit of {MAX_PATTERNS} waivers with a `*`; name whole apps or folders",
            settings.file().display()
        );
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
        // A statistic's own limit replaces that of its group.
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(name, _)| {
            let group = Group::named(name.trim());
            (group.is_none(), group)
        });
        for (name, value) in entries {
            let name = name.trim();
            let place = settings.place(value);
            let limit = read_limit(name, value);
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

    pub fn set_budget(&mut self, statistic: &str, limit: Limit) -> Result<()> {
        self.budgets.push(Budget::new(statistic, limit, None)?);
        Ok(())
    }

    /// Reports what breaks `check`, and lets it pass.
    pub fn allow(&mut self, check: Check) {
        self.allowed.push(check);
    }

    pub(super) fn stated_on(&self, statistic: &Statistic) -> StatedLimits<'_> {
        let limits = self.limits.iter().enumerate();
        let own = limits.filter(|(_, stated)| names(&stated.statistic, statistic));
        StatedLimits(own.collect())
    }

    /// For each app, the indices of the limits that name it.
    pub(super) fn limits_by_app(&self, comparison: &Comparison) -> Result<Vec<Vec<usize>>> {
        let names = LazyCell::new(|| AppNames::new(comparison));
        let mut by_app = vec![Vec::new(); comparison.apps().len()];
        for (index, stated) in self.limits.iter().enumerate() {
            let Some(typed) = &stated.app else { continue };
            match names.find(&Key::new(typed), Fit::Whole) {
                Ok(found) => {
                    for (app, _) in found {
                        by_app[app].push(index);
                    }
                }
                Err(Ambiguous([one, other])) => bail!(
                    "{}: the app {typed} may be {one} or {other}; name one, or all as */{typed}",
                    stated.origin()
                ),
            }
        }
        Ok(by_app)
    }

    /// Fails for a statistic that is neither in the catalogue nor among `columns`, the names that
    /// the driver gives its own. It needs no run, so it can come before a long compile.
    pub fn check_names(&self, columns: &[&str]) -> Result<()> {
        let limited = self
            .limits
            .iter()
            .map(|stated| (&stated.statistic, stated.origin()));
        let waived = self.waivers.iter().flat_map(|waiver| {
            waiver
                .statistics
                .iter()
                .map(|statistic| (statistic, waiver.place.as_str()))
        });
        let mut columns = columns.to_vec();
        for column in catalogue::columns() {
            columns.push(column);
        }
        columns.extend(LOST_EFFECTS.map(|(name, _)| name));
        let quantities = || {
            let known = columns.iter().map(|column| catalogue::describe(column));
            known.filter(|found| found.is_quantity())
        };
        let budgeted = self
            .budgets
            .iter()
            .map(|budget| (&budget.statistic, budget.origin()));
        let budgeted = budgeted.filter(|(name, _)| Figure::named(name).is_none());
        for (name, origin) in limited.chain(waived).chain(budgeted) {
            if Group::named(name).is_some() || quantities().any(|known| known.is_named(name)) {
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
        let runs = comparisons
            .iter()
            .flat_map(|compared| [compared.base, compared.head]);
        let columns = runs.flat_map(|run| run.columns());
        self.check_names(&columns.map(|column| column.name()).collect::<Vec<_>>())?;
        for budget in self.budgets.iter().filter(|budget| budget.place.is_none()) {
            let mut of_heads = comparisons
                .iter()
                .flat_map(|compared| compared.statistics_of_head());
            ensure!(
                of_heads.any(|statistic| budget.is_for(&statistic))
                    || comparisons
                        .iter()
                        .all(|compared| compared.head.shader_count() == 0),
                "--budget: the head does not have {}; every driver has some of {}",
                budget.statistic,
                Figure::ALL.map(Figure::name).join(", ")
            );
        }
        if comparisons
            .iter()
            .all(|compared| compared.matched_count() == 0)
        {
            return Ok(());
        }
        let statistics = || {
            comparisons
                .iter()
                .flat_map(|compared| compared.statistics())
        };
        // Lifting a group's limits is harmless on a driver that has none of its statistics.
        let must_apply = |stated: &&StatedLimit| {
            let lifts_group =
                stated.limit == Limit::Unlimited && Group::named(&stated.statistic).is_some();
            stated.place.is_none() && !lifts_group
        };
        for stated in self.limits.iter().filter(must_apply) {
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

fn read_limit(name: &str, value: &Spanned<toml::Value>) -> Result<Limit> {
    match value.get_ref() {
        toml::Value::String(text) => text.parse(),
        toml::Value::Integer(units) => units.to_string().parse(),
        toml::Value::Float(units) => units.to_string().parse(),
        _ => bail!("{name:?} needs a limit, such as \"0.5%\" or 12"),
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
