//! Who needs whom, among the files of a link.

mod built;
pub mod dot;
mod layout;
pub mod png;
pub mod svg;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::{HashMap, HashSet};
use petgraph::graph::{DiGraph, NodeIndex};
use serde::Serialize;

use super::Survey;
use crate::binary::Contents;
use crate::link::faults::unresolved;
use crate::link::inputs::{InputId, Step};
use crate::link::resolve::{Assumptions, Resolution};
use crate::link::table::Strength;
use crate::names;
use crate::search::library_name;
use crate::text::{by_count, listed, shorten};

/// More objects than this are drawn as one box.
const MOST_OBJECTS: usize = 8;
/// Past this, an edge that a longer way implies is left out of a picture.
const MOST_EDGES: usize = 40;
const SYMBOLS_SHOWN: usize = 5;

#[derive(Serialize)]
pub struct Graph {
    schema: u32,
    output: String,
    /// It shows what a built file loads.
    #[serde(skip)]
    is_built: bool,
    /// In the order of the link command, or of loading.
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

#[derive(Clone, Default, Serialize)]
struct Node {
    name: String,
    files: Vec<String>,
    /// `object`, `static`, `shared` or `missing`.
    kind: &'static str,
    added_by_driver: bool,
    #[serde(skip)]
    is_toolchain: bool,
    unused: bool,
    /// Libraries that need each other have the same number.
    cycle: Option<usize>,
    members_taken: Option<usize>,
    members: Option<usize>,
}

#[derive(Default, Serialize)]
struct Edge {
    from: usize,
    to: usize,
    symbol_count: usize,
    /// The first few.
    symbols: Vec<String>,
    /// The linker has read the one that is needed before it meets the need.
    backward: bool,
    /// It leaves a symbol undefined, or leads to a library that is missing.
    breaks_link: bool,
    /// A longer way joins the same two.
    implied: bool,
}

impl Survey<'_, '_> {
    pub fn graph(&self) -> Graph {
        // In a line of the wrong order, the needs that go unmet are the ones to see.
        let whole = Resolution::new(
            &self.line,
            &self.inputs,
            self.bench.files,
            Assumptions { ignore_order: true, ..Assumptions::default() },
        );
        let open: HashSet<_> = unresolved(&self.line, &self.inputs, &self.link).into_iter().map(|it| it.key).collect();
        let link = if open.is_empty() { &self.link } else { &whole };

        let is_library = |input: InputId| !matches!(self.inputs[input].contents, Contents::Object(_));
        let mut needs: BTreeMap<(InputId, InputId), BTreeSet<_>> = BTreeMap::new();
        let mut own_symbols: HashMap<InputId, HashSet<&[u8]>> = HashMap::default();
        for unit in &link.units {
            let Some(user) = unit.input.filter(|&input| self.is_typed(input)) else { continue };
            let own = own_symbols.entry(user).or_insert_with(|| match self.inputs[user].contents {
                Contents::Archive(archive) => archive.index.iter().flatten().map(|entry| entry.symbol).collect(),
                _ => HashSet::default(),
            });
            for slot in unit.references.iter().map(|reference| &link.table[reference.slot]) {
                // A library with its own copy of a template does not need the one that happened to come first.
                if slot.strength() == Some(Strength::Weak) && own.contains(slot.key.name) {
                    continue;
                }
                let definer = slot.definer().and_then(|definer| link[definer].input);
                if let Some(definer) = definer.filter(|&input| self.is_typed(input) || is_library(input)) {
                    needs.entry((user, definer)).or_default().insert((!open.contains(&slot.key), slot.key.name));
                }
            }
        }
        let (mut nodes, node_of) = self.nodes(link, &needs.keys().map(|&(_, definer)| definer).collect());

        let last_reading = self.last_readings();
        let mut last_of_node = vec![0; nodes.len()];
        node_of.iter().for_each(|(input, &node)| last_of_node[node] = last_of_node[node].max(last_reading[input.0]));
        let mut merged: BTreeMap<(usize, usize), (BTreeSet<_>, bool)> = BTreeMap::new();
        for ((user, definer), symbols) in needs {
            let (from, to) = (node_of[&user], node_of[&definer]);
            let (all, is_backward) = merged.entry((from, to)).or_default();
            *is_backward |= self.is_optional(definer) && last_of_node[to] < user.0;
            all.extend(symbols);
        }
        let edges =
            merged.into_iter().filter(|((from, to), _)| from != to).map(|((from, to), (symbols, backward))| Edge {
                from,
                to,
                symbol_count: symbols.len(),
                symbols: symbols.iter().take(SYMBOLS_SHOWN).map(|(_, name)| names::display(name)).collect(),
                backward,
                breaks_link: backward && symbols.first().is_some_and(|(is_met, _)| !is_met),
                implied: false,
            });
        let edges: Vec<_> = edges.collect();
        let needed: HashSet<_> = edges.iter().map(|edge| edge.to).collect();
        for (number, node) in nodes.iter_mut().enumerate() {
            node.unused = node.kind != "object" && !needed.contains(&number) && node.members_taken.unwrap_or(0) == 0;
        }
        Graph::new(String::from_utf8_lossy(self.command.output()).into(), false, nodes, edges)
    }

    /// The user's files, and those of the driver's libraries that they need.
    fn nodes(&self, link: &Resolution, needed: &HashSet<InputId>) -> (Vec<Node>, HashMap<InputId, usize>) {
        let is_object = |contents: &Contents| matches!(contents, Contents::Object(_));
        let objects = self.inputs.iter().filter(|&(id, input)| self.is_typed(id) && is_object(input.contents)).count();
        let mut nodes: Vec<Node> = Vec::new();
        let (mut by_name, mut node_of) = (HashMap::default(), HashMap::default());
        for (id, input) in self.inputs.iter().filter(|&(id, _)| self.is_typed(id) || needed.contains(&id)) {
            // The files behind a script such as `libc.so` are one library to its users.
            let script = input.request.script.as_ref().filter(|it| crate::search::origin::is_installed(it));
            let name = match is_object(input.contents) && objects > MOST_OBJECTS {
                true => format!("{objects} objects"),
                false => self.short(script.unwrap_or(&input.path)),
            };
            let number = *by_name.entry(name.clone()).or_insert(nodes.len());
            if number == nodes.len() {
                let (kind, members) = match input.contents {
                    Contents::Archive(archive) => ("static", archive.members().ok().map(|members| members.len())),
                    Contents::Shared(_) => ("shared", None),
                    _ => ("object", None),
                };
                let (added_by_driver, members) = (!self.is_typed(id), members.filter(|_| script.is_none()));
                nodes.push(Node {
                    name,
                    kind,
                    added_by_driver,
                    is_toolchain: added_by_driver && is_runtime(&input.path),
                    members,
                    members_taken: members.map(|_| 0),
                    ..Node::default()
                });
            }
            nodes[number].files.push(self.shown(&input.path));
            nodes[number].files.dedup();
            node_of.insert(id, number);
        }
        for number in link.units.iter().filter_map(|unit| node_of.get(&unit.input?)) {
            nodes[*number].members_taken.iter_mut().for_each(|count| *count += 1);
        }
        (nodes, node_of)
    }

    /// For each input, the last input whose needs it can still meet: itself, or the end of its group.
    fn last_readings(&self) -> Vec<usize> {
        let mut last: Vec<_> = (0..self.inputs.list.len()).collect();
        let (mut starts, mut read) = (Vec::new(), 0usize);
        for step in &self.inputs.steps {
            match step {
                Step::Read(input) => read = input.0 + 1,
                Step::StartGroup | Step::StartLib => starts.push(read),
                Step::EndGroup | Step::EndLib => {
                    starts.pop().into_iter().for_each(|start| last[start..read].fill(read.saturating_sub(1)))
                }
                _ => {}
            }
        }
        starts.into_iter().for_each(|start| last[start..].fill(read));
        last
    }
}

/// True for a library that comes with the C library or with a compiler.
fn is_runtime(path: &Path) -> bool {
    const NAMES: &str = "c c_nonshared m mvec dl pthread rt util resolv anl gcc gcc_s gcc_eh stdc++ gfortran quadmath \
        gomp atomic c++ c++abi unwind omp FortranRuntime FortranDecimal flang_rt.runtime";
    let is_loader = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-linux"));
    is_loader || library_name(path).is_some_and(|name| NAMES.split(' ').any(|it| it == name))
}

fn mark_cycles_and_implied(nodes: &mut [Node], edges: &mut [Edge]) {
    // A library that calls back into an object is in no cycle that an order could matter for.
    let counts = |edge: &&Edge| nodes[edge.to].kind != "object";
    let mut graph = DiGraph::<(), ()>::from_edges(edges.iter().filter(counts).map(|it| (it.from as u32, it.to as u32)));
    (graph.node_count()..nodes.len()).for_each(|_| _ = graph.add_node(()));
    // Those that are needed come first.
    let parts = petgraph::algo::kosaraju_scc(&graph);
    let mut part_of = vec![0; nodes.len()];
    parts.iter().enumerate().for_each(|(number, part)| part.iter().for_each(|node| part_of[node.index()] = number));
    let mut cycles: Vec<_> = parts.iter().filter(|part| part.len() > 1).collect();
    cycles.sort_by_key(|part| part.iter().min());
    for (number, cycle) in cycles.into_iter().enumerate() {
        cycle.iter().for_each(|node| nodes[node.index()].cycle = Some(number + 1));
    }

    // For each part, the parts that it reaches in two steps or more, and in one or more.
    let mut reach: Vec<[HashSet<usize>; 2]> = Vec::new();
    for (number, part) in parts.iter().enumerate() {
        let next = part.iter().flat_map(|&node: &NodeIndex| graph.neighbors(node)).map(|it| part_of[it.index()]);
        let next: HashSet<_> = next.filter(|&other| other != number).collect();
        let far: HashSet<_> = next.iter().flat_map(|&other| reach[other][1].iter().copied()).collect();
        reach.push([far.clone(), &far | &next]);
    }
    edges.iter_mut().for_each(|edge| edge.implied = reach[part_of[edge.from]][0].contains(&part_of[edge.to]));
}

impl Graph {
    fn new(output: String, is_built: bool, mut nodes: Vec<Node>, mut edges: Vec<Edge>) -> Self {
        mark_cycles_and_implied(&mut nodes, &mut edges);
        Self { schema: 1, output, is_built, nodes, edges }
    }

    /// With the toolchain's libraries as one node, the last.
    pub fn folded(self) -> Self {
        let (toolchain, mut nodes): (Vec<_>, Vec<_>) =
            self.nodes.iter().map(|it| Node { cycle: None, ..it.clone() }).partition(|it| it.is_toolchain);
        if toolchain.len() < 2 {
            return self;
        }
        let (last, mut kept) = (nodes.len(), 0..);
        let places = Vec::from_iter(
            self.nodes.iter().map(|it| if it.is_toolchain { last } else { kept.next().unwrap_or(last) }),
        );
        nodes.push(Node {
            name: format!("{} libraries of the toolchain", toolchain.len()),
            files: toolchain.into_iter().flat_map(|it| it.files).collect(),
            kind: "shared",
            is_toolchain: true,
            ..Node::default()
        });
        let mut edges = BTreeMap::new();
        for edge in self.edges.into_iter().filter(|it| places[it.from] != last || it.breaks_link) {
            let (from, to) = (places[edge.from], places[edge.to]);
            let merged = edges.entry((from, to)).or_insert(Edge { from, to, ..Edge::default() });
            merged.symbol_count += edge.symbol_count;
            merged.symbols.extend(edge.symbols);
            merged.symbols.truncate(SYMBOLS_SHOWN);
            merged.backward |= edge.backward;
            merged.breaks_link |= edge.breaks_link;
        }
        Self::new(self.output, self.is_built, nodes, edges.into_values().collect())
    }

    /// The edges for a picture, and a sentence on those that it leaves out.
    fn drawn_edges(&self, draws_all: bool) -> (Vec<&Edge>, Option<String>) {
        let is_crowded = !draws_all && self.edges.len() > MOST_EDGES;
        let is_news = |edge: &Edge| {
            !edge.implied
                || (self.is_built && edge.breaks_link)
                || (edge.backward && self.edges.iter().filter(|it| it.backward).count() <= MOST_EDGES)
        };
        let drawn: Vec<_> = self.edges.iter().filter(|edge| !is_crowded || is_news(edge)).collect();
        let hidden = self.edges.len() - drawn.len();
        (
            drawn,
            (hidden > 0).then(|| format!("{hidden} edges that longer ways imply are left out; --all-edges draws them")),
        )
    }

    fn is_in_cycle(&self, edge: &Edge) -> bool {
        self.nodes[edge.from].cycle.is_some() && self.nodes[edge.from].cycle == self.nodes[edge.to].cycle
    }

    fn colour(&self, edge: &Edge) -> &'static str {
        match edge {
            Edge { breaks_link: true, .. } => RED,
            Edge { backward: true, .. } => AMBER,
            _ if self.is_in_cycle(edge) => PURPLE,
            _ => GREY,
        }
    }

    fn sentence(&self, edge: &Edge) -> String {
        let mut symbols: Vec<_> = edge.symbols.iter().map(|name| shorten(name, 80).into_owned()).collect();
        symbols
            .extend((edge.symbol_count > symbols.len()).then(|| format!("{} more", edge.symbol_count - symbols.len())));
        let (from, to) = (&self.nodes[edge.from].name, &self.nodes[edge.to].name);
        match symbols.is_empty() {
            true => format!("{from} needs {to}"),
            false => format!("{from} needs {} from {to}", listed(symbols, SYMBOLS_SHOWN + 1)),
        }
    }
}

const RED: &str = "#cf222e";
const AMBER: &str = "#bf8700";
const PURPLE: &str = "#8250df";
const GREY: &str = "#8c959f";

impl Node {
    /// What stands beside the name.
    fn remark(&self) -> String {
        let members = self.members.zip(self.members_taken).filter(|_| !self.unused);
        let parts = [
            members.map(|(all, taken)| format!("{taken} of {all} {}", by_count(all, "member", "members"))),
            self.added_by_driver.then(|| "from the driver".into()),
            (self.kind == "missing").then(|| "not found".into()),
            self.unused.then(|| "unused".into()),
            self.cycle.map(|number| format!("cycle {number}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn outline(&self) -> &'static str {
        if self.cycle.is_some() { PURPLE } else { GREY }
    }

    fn fill(&self) -> &'static str {
        match self.kind {
            _ if self.unused => "#ffffff",
            _ if self.cycle.is_some() => "#fbefff",
            _ if self.added_by_driver || self.is_toolchain => "#f6f8fa",
            "missing" => "#ffebe9",
            "object" => "#ddf4ff",
            "shared" => "#dafbe1",
            _ => "#fff8c5",
        }
    }
}
