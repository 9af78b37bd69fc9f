//! Who needs whom, among the files that a built file loads.

use std::collections::{BTreeMap, BTreeSet};

use super::{Edge, Graph, Node, SYMBOLS_SHOWN, is_runtime};
use crate::loader::ObjectId;
use crate::names;
use crate::survey::built::Built;

impl Built {
    pub fn graph(&self) -> Graph {
        let program =
            Node { name: self.name.clone(), files: vec![self.name.clone()], kind: "object", ..Node::default() };
        let (mut nodes, mut needs) = (vec![program], BTreeMap::<_, BTreeSet<&[u8]>>::new());
        if let Some(process) = &self.process {
            nodes.extend(process.libraries().iter().map(|library| Node {
                name: library.name.to_string(),
                files: vec![library.path.display().to_string()],
                kind: "shared",
                is_toolchain: is_runtime(&library.path),
                unused: true,
                ..Node::default()
            }));
            for (user, need) in process.ids().flat_map(|id| process[id].needs.iter().map(move |need| (id, need))) {
                let ObjectId(to) = need.found.unwrap_or_else(|| {
                    let known = nodes.iter().position(|it| it.kind == "missing" && it.name == need.name);
                    nodes.extend(known.is_none().then(|| Node {
                        name: need.name.to_string(),
                        kind: "missing",
                        ..Node::default()
                    }));
                    ObjectId(known.unwrap_or(nodes.len() - 1))
                });
                needs.entry((user.0, to)).or_default();
            }
        }
        // The program's copy of a library's variable is no need of the program.
        let bindings = self.bindings.values().flat_map(|all| {
            let is_copied = all.iter().any(|it| it.is_copy);
            all.iter().filter(move |it| !is_copied || it.is_copy)
        });
        for bound in bindings {
            // A file with its own copy of a template does not need the one that happened to come first.
            if let Some(ObjectId(to)) = bound.definer.filter(|&it| it != bound.user && !bound.has_own) {
                needs.entry((bound.user.0, to)).or_default().insert(&bound.name);
                nodes[to].unused = false;
            }
        }
        let edges = Vec::from_iter(needs.into_iter().map(|((from, to), symbols)| Edge {
            from,
            to,
            symbol_count: symbols.len(),
            symbols: symbols.into_iter().take(SYMBOLS_SHOWN).map(names::display).collect(),
            breaks_link: nodes[to].kind == "missing",
            ..Edge::default()
        }));
        Graph::new(self.name.clone(), true, nodes, edges)
    }
}
