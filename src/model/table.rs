//! A run's shaders and their statistics, laid out by column so that millions stay small.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::iter::zip;

use super::catalogue::{self, SUBGROUP_SIZE};
use super::stage::{stage_key, stage_rank};
use super::{Amount, Executable, Hash, PipelineId, PipelineKind, Value};

/// One executable of one pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    pub hash: Hash,
    pub kind: PipelineKind,
    /// Its code differed between identical compiles.
    pub unstable: bool,
    /// Counts the pipeline's shaders of this stage, from 1.
    pub occurrence: u32,
    pub app: u32,
    pub shape: u32,
    /// Its place in every column.
    pub slot: u32,
}

impl Shader {
    pub fn app(&self) -> usize {
        self.app as usize
    }

    /// Rises with the order in which shaders were read or added.
    pub fn arrival(&self) -> u32 {
        self.slot
    }

    pub fn pipeline(&self) -> PipelineId {
        PipelineId {
            kind: self.kind,
            hash: self.hash,
        }
    }
}

/// An executable's name and its list of statistics, which many shaders have in common.
#[derive(Clone, Debug)]
pub struct Shape {
    pub executable: String,
    pub stage: Cow<'static, str>,
    pub stage_rank: usize,
    /// The statistics that the driver gave, in its order.
    pub columns: Vec<usize>,
}

impl Shape {
    fn stage_order(&self) -> (usize, &str) {
        (self.stage_rank, &self.stage)
    }
}

/// One statistic of every shader.
#[derive(Clone, Debug)]
pub struct Column {
    name: String,
    cells: Cells,
}

#[derive(Clone, Debug)]
enum Cells {
    /// Nearly every statistic: unsigned values below [`MISSING`].
    Small(Vec<u32>),
    Any(Vec<Option<Value>>),
}

const MISSING: u32 = u32::MAX;
/// How many shapes are compared name by name before a shape is looked up instead.
const SEARCHED_SHAPES: usize = 64;

impl Column {
    /// The driver's name for the statistic.
    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub fn amount(&self, shader: &Shader) -> Option<Amount> {
        match &self.cells {
            Cells::Small(cells) => small(cells, shader.slot as usize).map(Amount::whole),
            Cells::Any(_) => self.any_amount(shader),
        }
    }

    /// Kept out of line, so that the loops over every shader stay small.
    #[inline(never)]
    fn any_amount(&self, shader: &Shader) -> Option<Amount> {
        Amount::of(self.value(shader)?)
    }

    pub fn value(&self, shader: &Shader) -> Option<Value> {
        self.value_at(shader.slot as usize)
    }

    fn value_at(&self, slot: usize) -> Option<Value> {
        match &self.cells {
            Cells::Small(cells) => small(cells, slot).map(|cell| Value::Unsigned(cell.into())),
            Cells::Any(cells) => *cells.get(slot)?,
        }
    }

    /// Whether any shader was given a value.
    pub fn has_values(&self) -> bool {
        !matches!(&self.cells, Cells::Small(cells) if cells.is_empty())
    }

    #[inline]
    fn set(&mut self, slot: usize, value: Value) {
        match (&mut self.cells, value) {
            (Cells::Small(cells), Value::Unsigned(number)) if number < MISSING.into() => {
                put(cells, slot, number as u32, MISSING);
            }
            _ => self.set_any(slot, value),
        }
    }

    #[inline(never)]
    fn set_any(&mut self, slot: usize, value: Value) {
        match &mut self.cells {
            Cells::Any(cells) => put(cells, slot, Some(value), None),
            Cells::Small(_) => {
                let earlier = (0..slot).map(|earlier| self.value_at(earlier));
                self.cells = Cells::Any(earlier.chain([Some(value)]).collect());
            }
        }
    }
}

#[inline]
fn small(cells: &[u32], slot: usize) -> Option<u32> {
    cells.get(slot).copied().filter(|&cell| cell != MISSING)
}

/// Makes `cell` the last of `cells`, at `slot`.
#[inline]
fn put<T: Copy>(cells: &mut Vec<T>, slot: usize, cell: T, missing: T) {
    if cells.len() != slot {
        cells.resize(slot, missing);
    }
    cells.push(cell);
}

#[derive(Clone, Debug)]
pub struct Table {
    pub shaders: Vec<Shader>,
    pub columns: Vec<Column>,
    shapes: Vec<Shape>,
    column_index: HashMap<String, usize>,
    shape_index: HashMap<(String, Vec<usize>), u32>,
    slots: u32,
    /// An OpenGL driver's line for each shader, by slot.
    lines: Vec<Box<str>>,
}

impl Table {
    /// The index of the column of subgroup sizes.
    pub const SUBGROUP_SIZE: usize = 0;

    pub fn new() -> Self {
        let mut table = Self {
            shaders: Vec::new(),
            columns: Vec::new(),
            shapes: Vec::new(),
            column_index: HashMap::new(),
            shape_index: HashMap::new(),
            slots: 0,
            lines: Vec::new(),
        };
        table.column(SUBGROUP_SIZE);
        table
    }

    /// The index of the column of this name, which is added if need be.
    pub fn column(&mut self, name: &str) -> usize {
        if let Some(&index) = self.column_index.get(name) {
            return index;
        }
        self.column_index
            .insert(name.to_owned(), self.columns.len());
        self.columns.push(Column {
            name: name.to_owned(),
            cells: Cells::Small(Vec::new()),
        });
        self.columns.len() - 1
    }

    /// Adds a statistic to all shaders, or replaces it.
    pub fn fill_column(&mut self, name: &str, value_of: impl Fn(&Shader) -> Option<u32>) {
        let mut cells = vec![MISSING; self.slots as usize];
        for shader in &self.shaders {
            cells[shader.slot as usize] = value_of(shader).unwrap_or(MISSING);
        }
        let column = self.column(name);
        self.columns[column].cells = Cells::Small(cells);
    }

    /// The index of this shape, which is added if need be.
    pub fn shape(&mut self, executable: &str, columns: &[usize]) -> u32 {
        let key = (executable.to_owned(), columns.to_vec());
        *self.shape_index.entry(key).or_insert_with(|| {
            let stage = stage_key(executable);
            self.shapes.push(Shape {
                executable: executable.to_owned(),
                stage_rank: stage_rank(&stage),
                stage,
                columns: columns.to_vec(),
            });
            self.shapes.len() as u32 - 1
        })
    }

    pub fn shape_of(&self, shader: &Shader) -> &Shape {
        &self.shapes[shader.shape as usize]
    }

    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// Sets a statistic of the shader that [`Self::push`] adds next.
    #[inline]
    pub fn set(&mut self, column: usize, value: Value) {
        self.columns[column].set(self.slots as usize, value);
    }

    /// Sets the driver's line for the shader that [`Self::push`] adds next.
    pub fn set_line(&mut self, line: &str) {
        if !line.is_empty() {
            self.lines.resize(self.slots as usize, Box::default());
            self.lines.push(line.into());
        }
    }

    pub fn line_of(&self, shader: &Shader) -> &str {
        self.lines.get(shader.slot as usize).map_or("", |line| line)
    }

    /// Sets every statistic of the shader that [`Self::push`] adds next, and gives its shape.
    pub fn set_all(&mut self, executable: &Executable) -> u32 {
        // Only OpenGL drivers give a line, and only Vulkan gives a subgroup size beside the statistics.
        if executable.line.is_empty() {
            let size = Value::Unsigned(executable.subgroup_size.into());
            self.set(Self::SUBGROUP_SIZE, size);
        } else {
            self.set_line(&executable.line);
        }
        if let Some(shape) = self.find_shape(executable) {
            for (&column, statistic) in zip(&self.shapes[shape].columns, &executable.statistics) {
                self.columns[column].set(self.slots as usize, statistic.value);
            }
            return shape as u32;
        }
        let mut columns = Vec::new();
        for statistic in &executable.statistics {
            let column = self.column(&statistic.name);
            self.set(column, statistic.value);
            if column != Self::SUBGROUP_SIZE && !columns.contains(&column) {
                columns.push(column);
            }
        }
        self.shape(&executable.name, &columns)
    }

    /// A driver has few shapes, and comparing names is much quicker than looking each one up.
    fn find_shape(&self, executable: &Executable) -> Option<usize> {
        self.shapes.iter().take(SEARCHED_SHAPES).position(|shape| {
            let given = executable
                .statistics
                .iter()
                .map(|statistic| &statistic.name);
            let listed = shape
                .columns
                .iter()
                .map(|&column| &self.columns[column].name);
            shape.executable == executable.name && given.eq(listed)
        })
    }

    pub fn push(&mut self, app: usize, id: PipelineId, shape: u32, unstable: bool) {
        self.shaders.push(Shader {
            hash: id.hash,
            kind: id.kind,
            unstable,
            occurrence: 1,
            app: app as u32,
            shape,
            slot: self.slots,
        });
        self.slots += 1;
    }

    /// Sorts by app and hash. A pipeline's shaders keep the order that they were added in.
    pub fn sort(&mut self) {
        self.sort_pipelines();
        let pipelines = self
            .shaders
            .chunk_by_mut(|a, b| (a.app, a.pipeline()) == (b.app, b.pipeline()));
        let mut stages = StageNumbers::new(&self.shapes);
        for pipeline in pipelines {
            stages.count_occurrences(pipeline);
        }
    }

    /// Sorts so that the order that shaders were added in leaves no trace: within a pipeline by
    /// stage, and within a stage by their statistics.
    pub fn sort_by_content(&mut self) {
        self.sort_pipelines();
        let mut shaders = std::mem::take(&mut self.shaders);
        let columns = self.columns_in_print_order();
        let mut stages = StageNumbers::new(&self.shapes);

        for pipeline in shaders.chunk_by_mut(|a, b| (a.app, a.hash) == (b.app, b.hash)) {
            pipeline.sort_by(|a, b| {
                stages
                    .of(a)
                    .cmp(&stages.of(b))
                    .then_with(|| by_values(&columns, a, b))
            });
            stages.count_occurrences(pipeline);
        }
        self.shaders = shaders;
    }

    fn sort_pipelines(&mut self) {
        // Files come grouped by app, which makes the first sort a single pass.
        self.shaders.sort_unstable_by_key(|shader| shader.app);
        for app in self.shaders.chunk_by_mut(|a, b| a.app == b.app) {
            app.sort_unstable_by_key(|shader| (shader.hash, shader.kind, shader.slot));
        }
    }

    /// Known statistics in the catalogue's order, then the others by name.
    pub fn columns_in_print_order(&self) -> Vec<&Column> {
        let mut columns: Vec<&Column> = self.columns.iter().collect();
        columns.sort_by_cached_key(|column| {
            let position = catalogue::position(&column.name).unwrap_or(usize::MAX);
            (position, column.name.to_lowercase())
        });
        columns
    }
}

fn by_values(columns: &[&Column], a: &Shader, b: &Shader) -> Ordering {
    let of_a = columns.iter().map(|column| column.amount(a));
    of_a.cmp(columns.iter().map(|column| column.amount(b)))
}

/// Numbers the stages in pipeline order, so that sorting and counting compare no names.
struct StageNumbers {
    of_shape: Vec<usize>,
    /// A counter for each stage. All are zero between pipelines.
    counts: Vec<u32>,
}

impl StageNumbers {
    fn new(shapes: &[Shape]) -> Self {
        let mut stages: Vec<_> = shapes.iter().map(Shape::stage_order).collect();
        stages.sort_unstable();
        let of_shape = shapes
            .iter()
            .map(|shape| stages.partition_point(|stage| *stage < shape.stage_order()))
            .collect();
        Self {
            of_shape,
            counts: vec![0; stages.len()],
        }
    }

    fn of(&self, shader: &Shader) -> usize {
        self.of_shape[shader.shape as usize]
    }

    /// Sets [`Shader::occurrence`] in the shaders of one pipeline.
    fn count_occurrences(&mut self, pipeline: &mut [Shader]) {
        for shader in pipeline.iter_mut() {
            let stage = self.of(shader);
            self.counts[stage] += 1;
            shader.occurrence = self.counts[stage];
        }
        for shader in pipeline {
            let stage = self.of(shader);
            self.counts[stage] = 0;
        }
    }
}
