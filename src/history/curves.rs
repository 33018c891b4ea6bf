//! The sums of the whole corpus over time.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::app_curves::{AppCurves, AppIndices, Moment, SumCurves};
use crate::diff::{Comparison, Filter, compared_columns};
use crate::model::catalogue::{self, Glossary, Role};
use crate::model::{Column, InputKind, Run, app_names};
use crate::report::history::{AppData, Drawn, Loss, Quantity};
use crate::report::paragraph_name;

#[derive(Default)]
pub struct Curves {
    /// There is one for each column after the first.
    quantities: Vec<Quantity>,
    /// The column of each quantity, under the name that all its spellings share.
    columns: HashMap<String, usize>,
    /// The apps by path.
    apps: BTreeMap<String, AppCurves>,
    sums: SumCurves,
    segment_start: usize,
}

impl Curves {
    /// `base` and `head` have the pipelines that changed at `mark`.
    pub fn add(&mut self, mark: usize, starts_segment: bool, base: &Run, head: &Run) {
        if starts_segment {
            self.segment_start = mark;
        }
        let columns = compared_columns(head)
            .into_iter()
            .map(|column| (self.column_of(head, column), column))
            .collect();
        let moment = Moment {
            mark,
            starts_segment,
            segment_start: self.segment_start,
            base,
            head,
            columns,
            quantities: &self.quantities,
        };
        let mut indices: HashMap<&String, AppIndices> = HashMap::new();
        for (index, app) in base.apps().iter().enumerate() {
            indices.entry(&app.path).or_default().base = Some(index);
        }
        for (index, app) in head.apps().iter().enumerate() {
            indices.entry(&app.path).or_default().head = Some(index);
        }
        for &path in indices.keys() {
            self.apps.entry(path.clone()).or_default();
        }
        let add_to_app =
            |(path, app): (&String, &mut AppCurves)| Some(app.add(&moment, *indices.get(path)?));
        let shifts: Vec<_> = self.apps.par_iter_mut().filter_map(add_to_app).collect();
        for (column, shift) in shifts.into_iter().flatten() {
            shift.add_to(self.sums.entry(column).or_default(), mark);
        }
    }

    /// The page's column for one of `run`, which is added if it is new.
    fn column_of(&mut self, run: &Run, column: &Column) -> usize {
        *self
            .columns
            .entry(catalogue::identity(column.name()))
            .or_insert_with(|| {
                let described = Glossary::of_run(run).describe(column.name());
                self.quantities.push(Quantity {
                    column: self.quantities.len() + 1,
                    name: described.name.to_owned(),
                    more_is_better: described.more_is_better,
                    is_hash: described.role == Role::Fingerprint,
                    is_counter: described.role == Role::Counter,
                    order: catalogue::position(column.name()).unwrap_or(usize::MAX),
                });
                self.quantities.len()
            })
    }

    /// `last` is the run at the end of the branch, and `losses` are by the apps' paths.
    pub fn finish(mut self, last: &Run, losses: &HashMap<String, Vec<Loss>>) -> Result<Drawn> {
        let apps = self.packed_apps(last, losses)?;
        let paragraphs = self.paragraphs(last)?;
        self.quantities
            .sort_by_key(|quantity| (quantity.order, quantity.name.to_lowercase()));
        Ok(Drawn {
            quantities: self.quantities,
            apps,
            sums: self.sums,
            paragraphs,
        })
    }

    /// For OpenGL programs: the columns that the block has paragraphs for, with their names there.
    fn paragraphs(&self, last: &Run) -> Result<Option<Vec<(usize, String)>>> {
        if last.input_kind() == InputKind::Pipelines {
            return Ok(None);
        }
        let comparison = Comparison::new(last, last, &Filter::default())?;
        let mut paragraphs = Vec::new();
        for statistic in comparison.measured_statistics() {
            let identity = catalogue::identity(statistic.head.name());
            if let Some(&column) = self.columns.get(&identity) {
                paragraphs.push((column, paragraph_name(statistic)));
            }
        }
        Ok(Some(paragraphs))
    }

    /// The apps that `last` still has get the names that today's reports give them.
    fn packed_apps(&self, last: &Run, losses: &HashMap<String, Vec<Loss>>) -> Result<Vec<AppData>> {
        let today: HashMap<_, _> = last
            .apps()
            .iter()
            .map(|app| &app.path)
            .zip(last.app_names())
            .collect();
        let taken: HashSet<_> = today.values().collect();
        let paths: Vec<_> = self.apps.keys().map(String::as_str).collect();
        let mut named = Vec::new();
        for ((path, app), name) in self.apps.iter().zip(app_names(&paths)) {
            let name = match today.get(path) {
                Some(name) => name.clone(),
                None if taken.contains(&name) => format!("{path} (gone)"),
                None => name,
            };
            named.push((name, app, losses.get(path).map_or(&[][..], Vec::as_slice)));
        }
        named.sort_by(|(one, ..), (other, ..)| one.cmp(other));
        named
            .into_par_iter()
            .map(|(name, app, losses)| {
                Ok(AppData {
                    name,
                    base64: app.packed(losses)?,
                })
            })
            .collect()
    }
}
