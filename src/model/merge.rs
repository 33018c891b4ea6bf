//! Joins the shards of a run.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail, ensure};

use super::run::Origin;
use super::table::Table;
use super::{Hash, Provenance, Run, Shard};

impl Run {
    /// Joins every shard of one run, each given with a name for messages.
    pub fn merge(mut shards: Vec<(String, Run)>) -> Result<Run> {
        share_late_variables(&mut shards);
        check_complete(&shards)?;
        check_disjoint(&shards)?;
        let (_, first) = &shards[0];
        let mut merged = Run {
            provenance: first.provenance.as_ref().map(unsharded),
            apps: first.apps.clone(),
            ..Run::empty(Origin::NativeFile)
        };
        for (name, shard) in shards {
            merged.absorb(shard).with_context(|| {
                format!("{name} is a foreign shard; make all shards with the same command")
            })?;
        }
        merged.table.sort();
        Ok(merged)
    }

    /// This run with `part` in place of the pipelines for which `is_replaced` holds. Both are of
    /// one corpus.
    pub fn overlaid(&self, part: Run, is_replaced: impl Fn(Hash) -> bool) -> Result<Run> {
        let mut rest = self.clone();
        rest.retain_pipelines(|_, hash| !is_replaced(hash));
        let mut whole = Run {
            provenance: part.provenance.clone(),
            apps: self.apps.clone(),
            notices: part.notices.clone(),
            ..Run::empty(Origin::NativeFile)
        };
        whole.absorb(rest)?;
        whole.absorb(part)?;
        whole.table.sort();
        Ok(whole)
    }

    fn absorb(&mut self, shard: Run) -> Result<()> {
        let indices: HashMap<&str, usize> = self
            .apps
            .iter()
            .enumerate()
            .map(|(index, app)| (app.path.as_str(), index))
            .collect();
        let apps: Option<Vec<usize>> = shard
            .apps
            .iter()
            .map(|app| indices.get(app.path.as_str()).copied())
            .collect();
        let apps = apps
            .filter(|apps| apps.len() == self.apps.len())
            .context("it covers other files")?;

        copy_shaders(&shard.table, &apps, &mut self.table);
        self.names.extend(shard.names);
        self.cpu_times.extend(shard.cpu_times);
        self.input_digests.extend(shard.input_digests);
        let moved = |(app, id)| (apps[app], id);
        for (place, failure) in shard.failures {
            self.failures.insert(moved(place), failure);
        }
        self.without_shaders
            .extend(shard.without_shaders.into_iter().map(moved));
        self.flaky.extend(shard.flaky.into_iter().map(moved));
        self.unreadable
            .extend(shard.unreadable.into_iter().map(|app| apps[app]));
        for (app, text) in shard.problems {
            self.problems.insert((apps[app], text));
        }
        Ok(())
    }
}

fn copy_shaders(from: &Table, apps: &[usize], to: &mut Table) {
    let columns: Vec<usize> = from
        .columns
        .iter()
        .map(|column| to.column(column.name()))
        .collect();
    let mut shapes = Vec::new();
    for shape in from.shapes() {
        let listed: Vec<usize> = shape
            .columns
            .iter()
            .map(|&column| columns[column])
            .collect();
        shapes.push(to.shape(&shape.executable, &listed));
    }
    for shader in &from.shaders {
        to.set_line(from.line_of(shader));
        for (column, &index) in from.columns.iter().zip(&columns) {
            if let Some(value) = column.value(shader) {
                to.set(index, value);
            }
        }
        let shape = shapes[shader.shape as usize];
        to.push(
            apps[shader.app()],
            shader.pipeline(),
            shape,
            shader.unstable,
        );
    }
}

/// Gives every shard the variables that only some had a reason to read.
fn share_late_variables(shards: &mut [(String, Run)]) {
    let mut late = BTreeMap::new();
    for provenance in shards.iter_mut().flat_map(|(_, run)| &mut run.provenance) {
        for name in std::mem::take(&mut provenance.read_late) {
            if let Some(value) = provenance.side.env.get(&name) {
                late.insert(name, value.clone());
            }
        }
    }
    for provenance in shards.iter_mut().flat_map(|(_, run)| &mut run.provenance) {
        for (name, value) in &late {
            provenance
                .side
                .env
                .entry(name.clone())
                .or_insert_with(|| value.clone());
        }
    }
}

fn unsharded(provenance: &Provenance) -> Provenance {
    let mut whole = provenance.clone();
    whole.selection.shard = None;
    whole.selection.shard_of = None;
    whole
}

/// Refuses a missing, repeated or foreign shard.
fn check_complete(shards: &[(String, Run)]) -> Result<()> {
    let (first_name, first_run) = shards.first().context("there are no shards to merge")?;
    let (first, Shard { count, .. }) = shard_of(first_name, first_run)?;
    let mut seen = BTreeMap::new();
    for (name, run) in shards {
        let (provenance, shard) = shard_of(name, run)?;
        if let Some(difference) = difference(first, provenance) {
            bail!(
                "{name} is a foreign shard, of another run than {first_name}: {difference}; \
                 make all shards with the same command"
            );
        }
        if let Some(earlier) = seen.insert(shard.index, name) {
            bail!("shard {shard} is repeated, in {earlier} and {name}; give each shard once");
        }
    }
    let missing: Vec<u32> = (1..=count)
        .filter(|index| !seen.contains_key(index))
        .collect();
    let mut listed: Vec<String> = missing
        .iter()
        .take(10)
        .map(|index| format!("{index}/{count}"))
        .collect();
    if missing.len() > listed.len() {
        listed.push(format!("and {} more", missing.len() - listed.len()));
    }
    match listed.as_slice() {
        [] => Ok(()),
        [shard] => bail!("shard {shard} is missing; make it with `shaderstat run --shard {shard}`"),
        _ => bail!(
            "shards {} are missing; make each with `shaderstat run --shard I/{count}`",
            listed.join(", ")
        ),
    }
}

fn check_disjoint(shards: &[(String, Run)]) -> Result<()> {
    let mut owners = HashMap::new();
    for (index, (name, run)) in shards.iter().enumerate() {
        let compiled = run
            .shaders()
            .iter()
            .map(|shader| (shader.app(), shader.pipeline()));
        let others = run.failures.keys().chain(&run.without_shaders).copied();
        for (app, id) in compiled.chain(others) {
            let path = run.apps[app].path.as_str();
            let owner = *owners.entry((path, id)).or_insert(index);
            ensure!(
                owner == index,
                "{name} is a foreign shard: {} has pipeline {} of {path} too; \
                 make all shards with the same command",
                shards[owner].0,
                id.hash
            );
        }
    }
    Ok(())
}

fn shard_of<'a>(name: &str, run: &'a Run) -> Result<(&'a Provenance, Shard)> {
    let provenance = run.provenance.as_ref().with_context(|| {
        format!("{name} is a CSV, which does not say what shard it is; write shards as .jsonl")
    })?;
    let shard = provenance.selection.shard.with_context(|| {
        format!("{name} is not a shard; merge joins the files of `shaderstat run --shard I/N`")
    })?;
    ensure!(
        (1..=shard.count).contains(&shard.index) && shard.count <= Shard::MAX_COUNT,
        "{name} claims to be shard {shard}, which cannot be; make it again"
    );
    Ok((provenance, shard))
}

fn difference(first: &Provenance, other: &Provenance) -> Option<String> {
    let count = |provenance: &Provenance| provenance.selection.shard.map_or(1, |shard| shard.count);
    if count(first) != count(other) {
        Some(format!(
            "it is one of {} shards, not of {}",
            count(other),
            count(first)
        ))
    } else if !first.same_configuration(other) {
        Some(format!("it was made with {}", other.contrasted_with(first)))
    } else if first.selection.shard_of != other.selection.shard_of {
        Some("it was cut from another corpus, or another part of it".to_owned())
    } else {
        let stated = |provenance| Provenance {
            warnings: Vec::new(),
            driconf: None,
            ..unsharded(provenance)
        };
        (stated(first) != stated(other)).then(|| "it was made with other options".to_owned())
    }
}
