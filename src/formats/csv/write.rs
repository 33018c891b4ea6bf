//! Writes a run with Fossilize's columns, row order and cell formats.

use std::io::Write;

use anyhow::Result;

use super::guard;
use crate::model::catalogue::fixed_columns::{
    DATABASE, DURATIONS, EXECUTABLE_NAME, PIPELINE_HASH, PIPELINE_TYPE,
};
use crate::model::table::Table;
use crate::model::{CodeHash, Column, InputKind, PipelineKind, Run, Shader, Value};

pub fn write(run: &Run, out: &mut dyn Write) -> Result<()> {
    let mut shaders: Vec<&Shader> = run.shaders().iter().collect();
    shaders.sort_by_key(|shader| (shader.app, shader.kind));
    let columns = columns_by_first_appearance(&run.table, &shaders);

    // A hash does not tell which program a row is of, so a last column names the file. Readers
    // pass over a column of text.
    let has_program_column = run.input_kind() == InputKind::Programs;

    let mut writer = ::csv::Writer::from_writer(out);
    let fixed = [DATABASE, PIPELINE_TYPE, PIPELINE_HASH]
        .into_iter()
        .chain(DURATIONS);
    let names = columns.iter().map(|column| column.name());
    for name in fixed.chain([EXECUTABLE_NAME]).chain(names) {
        writer.write_field(&*guard(name))?;
    }
    if has_program_column {
        writer.write_field("Program")?;
    }
    end_row(&mut writer)?;

    for shader in shaders {
        writer.write_field(&*guard(&run.apps[shader.app()].database))?;
        writer.write_field(match shader.kind {
            PipelineKind::Graphics | PipelineKind::Program => "GRAPHICS",
            PipelineKind::Compute | PipelineKind::RayTracing => "COMPUTE",
        })?;
        writer.write_field(shader.hash.to_string())?;
        for duration in run.durations.get(shader.slot as usize).unwrap_or(&[0; 3]) {
            writer.write_field(duration.to_string())?;
        }
        writer.write_field(&*guard(&run.table.shape_of(shader).executable))?;
        for column in &columns {
            writer.write_field(cell(column, shader))?;
        }
        if has_program_column {
            writer.write_field(&*guard(&run.file_of(shader)))?;
        }
        end_row(&mut writer)?;
    }
    Ok(writer.flush()?)
}

fn end_row(writer: &mut ::csv::Writer<impl Write>) -> ::csv::Result<()> {
    writer.write_record(None::<&str>)
}

fn columns_by_first_appearance<'a>(table: &'a Table, shaders: &[&Shader]) -> Vec<&'a Column> {
    let mut order = vec![Table::SUBGROUP_SIZE];
    let mut shape_seen = vec![false; table.shapes().len()];
    for shader in shaders {
        let is_seen = &mut shape_seen[shader.shape as usize];
        if *is_seen {
            continue;
        }
        *is_seen = true;
        for column in &table.shape_of(shader).columns {
            if !order.contains(column) {
                order.push(*column);
            }
        }
    }
    let columns = order.iter().map(|&column| &table.columns[column]);
    columns
        .filter(|column| !CodeHash::is_column(column.name()))
        .collect()
}

fn cell(column: &Column, shader: &Shader) -> String {
    match column.value(shader) {
        None => String::new(),
        Some(Value::Bool(flag)) => flag.to_string(),
        Some(Value::Signed(number)) => number.to_string(),
        Some(Value::Unsigned(hash)) if column.name().contains(" hash") => format!("{hash:#018x}"),
        Some(Value::Unsigned(number)) => number.to_string(),
        Some(Value::Float(number)) if number.is_nan() => "nan".to_owned(),
        Some(Value::Float(number)) => format!("{number:.6}"),
    }
}
