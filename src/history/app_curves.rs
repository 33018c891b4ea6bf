//! The values of one app's shaders over time, in the form that the page unpacks.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::model::{Amount, Column, Hash, Run, Shader};
use crate::report::history::{Loss, Quantity, SumPoint};
use crate::report::packed;

/// The first column says that a shader is there: with 0 if it is stable, and else with 1.
const IS_UNSTABLE: usize = 0;

/// For each column, the marks at which its sum changes.
pub(super) type SumCurves = BTreeMap<usize, Vec<SumPoint>>;

/// One mark's runs, and where their columns go.
pub(super) struct Moment<'a> {
    pub mark: usize,
    pub starts_segment: bool,
    /// The mark at which this segment started.
    pub segment_start: usize,
    pub base: &'a Run,
    pub head: &'a Run,
    /// Each of the head's columns, after its number on the page.
    pub columns: Vec<(usize, &'a Column)>,
    pub quantities: &'a [Quantity],
}

/// An app's index in each run of a moment that has it.
#[derive(Clone, Copy, Default)]
pub(super) struct AppIndices {
    pub base: Option<usize>,
    pub head: Option<usize>,
}

#[derive(Default)]
pub(super) struct AppCurves {
    /// Each row's `hash/stage`.
    names: Vec<String>,
    rows: HashMap<(Hash, String), usize>,
    /// The cells by row, and then by column.
    cells: Vec<Vec<CurveCell>>,
    /// JSON objects, each followed by a comma.
    changes: Vec<u8>,
    sums: SumCurves,
}

/// What one mark did to one app. It is laid out by column, which compresses well.
#[derive(Serialize)]
struct Changes {
    mark: usize,
    /// Each row is counted from the one before.
    rows: Vec<isize>,
    /// What to add to each row's last value, or nothing if the row has no value now.
    cells: BTreeMap<usize, Vec<Option<Amount>>>,
}

#[derive(Clone, Default)]
struct ColumnChanges {
    has_changed: bool,
    deltas: Vec<Option<Amount>>,
}

/// How a mark moved a sum.
#[derive(Clone, Copy, Default)]
pub(super) struct Shift {
    all: Amount,
    /// The change in the stable shaders that had a value earlier in the segment, if any of them changed.
    compared: Option<Amount>,
}

impl Shift {
    pub fn add_to(self, curve: &mut Vec<SumPoint>, mark: usize) {
        if curve.last().is_none_or(|last| last.mark != mark) {
            let sum = curve.last().map_or(Amount::ZERO, |last| last.sum);
            curve.push(SumPoint {
                mark,
                sum,
                compared: None,
            });
        }
        if let Some(point) = curve.last_mut() {
            point.sum += self.all;
            if let Some(compared) = self.compared {
                *point.compared.get_or_insert_default() += compared;
            }
        }
    }
}

impl AppCurves {
    /// Gives how the app's sums moved, by column.
    pub fn add(&mut self, moment: &Moment, indices: AppIndices) -> BTreeMap<usize, Shift> {
        // A row that only the base has is left without a shader.
        let mut shaders = BTreeMap::new();
        for shader in shaders_of(moment.base, indices.base) {
            shaders.insert(self.row_of(moment.base, shader), None);
        }
        for shader in shaders_of(moment.head, indices.head) {
            shaders.insert(self.row_of(moment.head, shader), Some(shader));
        }

        let mut columns = vec![ColumnChanges::default(); moment.quantities.len() + 1];
        let mut shifts = BTreeMap::new();
        for (&row, &shader) in &shaders {
            self.update_row(moment, row, shader, &mut columns, &mut shifts);
        }
        if !shaders.is_empty() {
            self.write_changes(moment.mark, shaders.into_keys(), columns);
        }
        for (&column, shift) in &shifts {
            shift.add_to(self.sums.entry(column).or_default(), moment.mark);
        }
        shifts
    }

    fn row_of(&mut self, run: &Run, shader: &Shader) -> usize {
        let key = (shader.hash, run.numbered_stage(shader).into_owned());
        *self.rows.entry(key).or_insert_with_key(|(hash, stage)| {
            self.names.push(format!("{}/{stage}", run.name_of(*hash)));
            self.cells.push(Vec::new());
            self.cells.len() - 1
        })
    }

    fn update_row(
        &mut self,
        moment: &Moment,
        row: usize,
        shader: Option<&Shader>,
        columns: &mut [ColumnChanges],
        shifts: &mut BTreeMap<usize, Shift>,
    ) {
        let mut values = vec![None; columns.len()];
        if let Some(shader) = shader {
            values[IS_UNSTABLE] = Some(Amount::whole(shader.unstable));
            for &(number, column) in &moment.columns {
                values[number] = column.amount(shader);
            }
        }
        self.cells[row].resize(columns.len(), CurveCell::default());
        let is_compared = !moment.starts_segment && shader.is_some_and(|shader| !shader.unstable);
        for (column, (cell, mut value)) in self.cells[row].iter_mut().zip(values).enumerate() {
            let quantity = column.checked_sub(1).map(|index| &moment.quantities[index]);
            if quantity.is_some_and(|quantity| quantity.is_hash) {
                value = value.map(|hash| cell.number_for(hash));
            }
            let kept = if moment.starts_segment {
                Amount::ZERO
            } else {
                cell.value
            };
            let delta = value.unwrap_or(kept) - cell.value;
            let was_present = std::mem::replace(&mut cell.is_present, value.is_some());
            cell.value += delta;
            let has_last_value = was_present || cell.absent_since > moment.segment_start;
            if was_present && !cell.is_present {
                cell.absent_since = moment.mark;
            }
            let has_changed = delta != Amount::ZERO || was_present != cell.is_present;
            columns[column].has_changed |=
                has_changed || (column == IS_UNSTABLE && moment.starts_segment);
            columns[column].deltas.push(value.map(|_| delta));

            if !has_changed || quantity.is_none_or(|quantity| quantity.is_hash) {
                continue;
            }
            let shift = shifts.entry(column).or_default();
            shift.all += delta;
            if is_compared && has_last_value && cell.is_present {
                *shift.compared.get_or_insert_default() += delta;
            }
        }
    }

    fn write_changes(
        &mut self,
        mark: usize,
        rows: impl Iterator<Item = usize>,
        columns: Vec<ColumnChanges>,
    ) {
        let mut last = 0;
        let changed = columns
            .into_iter()
            .enumerate()
            .filter(|(_, column)| column.has_changed);
        let changes = Changes {
            mark,
            rows: rows
                .map(|row| row as isize - std::mem::replace(&mut last, row as isize))
                .collect(),
            cells: changed
                .map(|(number, column)| (number, column.deltas))
                .collect(),
        };
        serde_json::to_writer(&mut self.changes, &changes).expect("writing to memory cannot fail");
        self.changes.push(b',');
    }

    pub fn packed(&self, losses: &[Loss]) -> Result<String> {
        let names = serde_json::to_string(&self.names)?;
        let sums = serde_json::to_string(&self.sums)?;
        let losses = serde_json::to_string(&Loss::for_page(losses))?;
        let mut json =
            format!(r#"{{"shaders":{names},"sums":{sums},"losses":{losses},"changes":["#)
                .into_bytes();
        json.extend_from_slice(self.changes.strip_suffix(b",").unwrap_or_default());
        json.extend_from_slice(b"]}");
        packed(&json)
    }
}

fn shaders_of(run: &Run, app: Option<usize>) -> &[Shader] {
    app.map_or(&[], |app| run.shaders_of(app))
}

#[derive(Clone, Default)]
struct CurveCell {
    /// A shader that fails keeps its last value, so that a crash never looks like a gain.
    value: Amount,
    is_present: bool,
    /// The mark at which it last lost its value.
    absent_since: usize,
    /// For a hash: those that the code has had.
    hashes: Box<[Amount]>,
}

impl CurveCell {
    /// A small number for a hash, which is the same whenever the code comes back to it.
    fn number_for(&mut self, hash: Amount) -> Amount {
        let known = self.hashes.iter().position(|&earlier| earlier == hash);
        let number = known.unwrap_or(self.hashes.len());
        if known.is_none() {
            self.hashes = [&self.hashes[..], &[hash]].concat().into();
        }
        Amount::whole(number as u64)
    }
}
