//! The objects that one app's pipelines refer to, each with a digest of its content.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::archive::{Archive, StorageReader};
use super::program::{FRAMEBUFFER_FETCH, may_read_framebuffer};
use super::unit::{Location, Locations};
use crate::digest::Digest;
use crate::foz::{self, Damage, EntryId, Tag};
use crate::model::Problem;

/// How deep references may go. Real libraries nest two or three deep, over three levels of layout.
const MAX_DEPTH: u8 = 32;

#[derive(Clone, Copy)]
pub struct Content {
    /// Covers the pipeline, all that it refers to, and the application info.
    pub digest: Digest,
    /// Equal for pipelines that can share a device.
    pub device: u64,
    /// The bytes of SPIR-V that it holds, its libraries' included.
    pub weight: u64,
    node: usize,
}

impl Content {
    pub(super) fn of_program(text: &str) -> Self {
        Self {
            digest: Digest::of([text]),
            device: if may_read_framebuffer(text) {
                FRAMEBUFFER_FETCH
            } else {
                0
            },
            weight: text.len() as u64,
            node: 0,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Node {
    location: Location,
    weight: u64,
    height: u8,
    references: Box<[u32]>,
}

/// A node's index, or why the object cannot be used.
type Resolved = Result<u32, Flaw>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Flaw {
    Missing(EntryId),
    Damaged(Box<str>),
    TooDeep,
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing(id) => write!(
                out,
                "{id} is missing from the capture; put its other .foz files beside it"
            ),
            Self::Damaged(reason) => out.write_str(reason),
            Self::TooDeep => write!(
                out,
                "its libraries refer to each other in a circle, or nest past the limit of {MAX_DEPTH}"
            ),
        }
    }
}

/// It holds only the objects that this run or an earlier one has needed.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    application: Option<usize>,
    /// For each of the app's pipelines, once it is read.
    pipelines: Vec<Option<Resolved>>,
}

impl Graph {
    /// Reads the application info, and adds what is wrong with it to `problems`. `archives` are
    /// the app's own, and then the other files of its capture, which supply missing objects.
    pub fn new(archives: &[Arc<Archive>], problems: &mut Vec<Problem>) -> Self {
        let mut graph = Self {
            pipelines: vec![None; archives[0].pipelines().count()],
            ..Self::default()
        };
        graph.application = Builder::new(&mut graph, archives).application(problems);
        graph
    }

    /// Reads those of the app's pipelines that are `wanted` and unknown, and calls `passed` for each.
    /// Tells whether the graph has grown in a way that is worth keeping.
    pub fn extend(
        &mut self,
        archives: &[Arc<Archive>],
        wanted: &[usize],
        passed: impl Fn(),
    ) -> bool {
        let mut unknown = wanted.to_vec();
        unknown.retain(|&pipeline| self.pipelines[pipeline].is_none());
        if unknown.is_empty() {
            return false;
        }
        let ids: Vec<_> = archives[0].pipelines().collect();
        let mut builder = Builder::new(self, archives);
        for pipeline in unknown {
            builder.graph.pipelines[pipeline] = Some(builder.resolve(ids[pipeline], 0));
            passed();
        }
        builder.graph.nodes.shrink_to_fit();
        !builder.has_met_read_error
    }

    /// Marks the pipelines that lack an object as unread, and tells whether there are any.
    pub fn forget_incomplete(&mut self, wanted: &[usize]) -> bool {
        let mut has_forgotten = false;
        for &pipeline in wanted {
            if matches!(self.pipelines[pipeline], Some(Err(Flaw::Missing(_)))) {
                self.pipelines[pipeline] = None;
                has_forgotten = true;
            }
        }
        has_forgotten
    }

    /// Nothing for a pipeline that is not read yet.
    pub fn pipeline(&self, pipeline: usize) -> Option<Result<Content, String>> {
        Some(match self.pipelines[pipeline].as_ref()? {
            Ok(node) => Ok(self.content(*node as usize)),
            Err(flaw) => Err(flaw.to_string()),
        })
    }

    fn content(&self, node: usize) -> Content {
        let application = self
            .application
            .map(|found| self.nodes[found].location.digest)
            .unwrap_or_default();
        let digest = self.nodes[node].location.digest;
        let weight = self.nodes[node].weight;
        Content {
            digest: Digest::of([application, digest]),
            device: application.short(),
            weight,
            node,
        }
    }

    /// The libraries that a pipeline links itself.
    pub fn libraries(&self, pipeline: &Content) -> impl Iterator<Item = Content> {
        let references = self.nodes[pipeline.node]
            .references
            .iter()
            .map(|&found| found as usize);
        references
            .filter(|&found| self.nodes[found].location.id.pipeline().is_some())
            .map(|found| self.content(found))
    }

    /// A number that is equal for pipelines with the same shader modules, on the same device.
    pub fn modules(&self, pipeline: &Content) -> u64 {
        let references = self.nodes[pipeline.node].references.iter();
        references
            .map(|&found| &self.nodes[found as usize].location)
            .filter(|location| location.id.tag == Tag::Module)
            .fold(pipeline.device, |sum, module| {
                sum.wrapping_add(module.digest.short())
            })
    }

    pub fn locations(&self, pipeline: &Content) -> Locations {
        let mut dependencies = Vec::new();
        self.gather(pipeline.node, &mut HashSet::new(), &mut dependencies);
        Locations {
            application: self.application.map(|node| self.nodes[node].location),
            dependencies,
            pipeline: self.nodes[pipeline.node].location,
        }
    }

    /// Adds all that `node` refers to, each after what it refers to itself.
    fn gather(&self, node: usize, seen: &mut HashSet<u32>, found: &mut Vec<Location>) {
        for &referred in &self.nodes[node].references {
            if seen.insert(referred) {
                self.gather(referred as usize, seen, found);
                found.push(self.nodes[referred as usize].location);
            }
        }
    }
}

struct Builder<'a> {
    graph: &'a mut Graph,
    archives: &'a [Arc<Archive>],
    own: StorageReader<'a>,
    known: HashMap<EntryId, Resolved>,
    /// A read error says nothing lasting about the archive, so such a graph is not cached.
    has_met_read_error: bool,
}

impl<'a> Builder<'a> {
    fn new(graph: &'a mut Graph, archives: &'a [Arc<Archive>]) -> Self {
        let known = graph
            .nodes
            .iter()
            .zip(0..)
            .map(|(node, index)| (node.location.id, Ok(index)));
        Self {
            known: known.collect(),
            graph,
            archives,
            own: archives[0].storage().reader(),
            has_met_read_error: false,
        }
    }

    /// Takes the readable application info with the lowest hash, as Fossilize does.
    fn application(&mut self, problems: &mut Vec<Problem>) -> Option<usize> {
        let ids_of = |archive: &Arc<Archive>| {
            archive
                .ids()
                .take_while(|id| id.tag == Tag::Application)
                .collect::<Vec<_>>()
        };
        let ids = self
            .archives
            .iter()
            .map(ids_of)
            .find(|ids| !ids.is_empty())?;
        for id in ids {
            match self.resolve(id, 0) {
                Ok(node) => return Some(node as usize),
                Err(reason) => problems.push(Problem::harmless(format!(
                    "{reason}, so the device may differ from the application's; capture it again"
                ))),
            }
        }
        None
    }

    fn resolve(&mut self, id: EntryId, depth: u8) -> Resolved {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        if depth > MAX_DEPTH {
            return Err(Flaw::TooDeep);
        }
        let resolved = self.read_node(id, depth).map(|node| {
            self.graph.nodes.push(node);
            self.graph.nodes.len() as u32 - 1
        });
        // An object that is too deep on this path may be within the limit on another.
        if depth == 0 || resolved != Err(Flaw::TooDeep) {
            self.known.insert(id, resolved.clone());
        }
        resolved
    }

    fn read_node(&mut self, id: EntryId, depth: u8) -> Result<Node, Flaw> {
        let mut holders = self.archives.iter().enumerate();
        let found = holders.find_map(|(source, archive)| Some((source, archive.offset(id)?)));
        let Some((source, offset)) = found else {
            self.has_met_read_error |= self.archives.iter().any(|archive| !archive.has_index());
            return Err(Flaw::Missing(id));
        };
        let describe = |damage: Damage| {
            Flaw::Damaged(format!("{id} {damage}; copy or capture the file again").into())
        };
        let entry = match source {
            0 => self.own.entry(offset),
            _ => self.archives[source].storage().reader().entry(offset),
        };
        self.has_met_read_error |= matches!(entry, Err(Damage::Unreadable(_)));
        let entry = entry.map_err(describe)?;
        // A module refers to nothing, so it is left to the worker to inflate.
        let ids = match id.tag {
            Tag::Module => entry.verify().map(|()| Vec::new()),
            tag => entry
                .payload()
                .and_then(|payload| foz::references(tag, &payload.info)),
        };
        let references = ids
            .map_err(describe)?
            .into_iter()
            .map(|found| self.resolve(found, depth + 1));
        let references: Box<[u32]> = references.collect::<Result<_, _>>()?;

        let referred = || {
            references
                .iter()
                .map(|&node| &self.graph.nodes[node as usize])
        };
        let height = referred().map(|node| node.height + 1).max().unwrap_or(0);
        if height > MAX_DEPTH {
            return Err(Flaw::TooDeep);
        }
        let own_weight = if id.tag == Tag::Module {
            entry.decoded_size().into()
        } else {
            0
        };
        let weight = referred()
            .map(|node| node.weight)
            .fold(own_weight, u64::saturating_add);
        let header = entry.header_fields();
        let parts = [&header[..], entry.stored()]
            .into_iter()
            .chain(referred().map(|node| node.location.digest.as_ref()));
        Ok(Node {
            location: Location {
                id,
                source,
                offset,
                checksum: crc32fast::hash(entry.stored()),
                digest: Digest::of(parts),
            },
            weight: weight.min(u32::MAX.into()),
            height,
            references,
        })
    }
}
