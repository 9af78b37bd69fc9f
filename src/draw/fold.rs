//! The folded view: statements and expressions, with types, names and constants as their labels.
//!
//! A declaration is a leaf wherever it is used, which breaks every cycle. It has children only
//! where it is listed: above the body, or under its namespace or class in a whole file's graph.

use foldhash::HashSet;

use super::subject::Subject;
use super::types::TypeNames;
use super::{Class, Item, View, label};
use crate::gcc_tree::Node;

struct Branch {
    id: u32,
    edge: String,
    /// A declaration is listed here, not just used.
    is_listed: bool,
}

impl Branch {
    fn used(id: u32, edge: &str) -> Self {
        Self { id, edge: edge.into(), is_listed: false }
    }

    fn listed(node: Node, edge: &str) -> Self {
        Self { id: node.id, edge: edge.into(), is_listed: true }
    }
}

struct Folder {
    view: View,
    type_names: TypeNames,
    /// The nodes whose children have been shown.
    opened: HashSet<u32>,
    /// The declarations that have been reached along a `chain`.
    chained: HashSet<u32>,
}

pub fn items<'dump>(subject: &Subject<'dump>, view: View) -> Vec<Item<'dump>> {
    let graph = subject.root.function;
    let mut folder =
        Folder { view, type_names: TypeNames::default(), opened: HashSet::default(), chained: HashSet::default() };
    let tops = match view.root {
        Some(id) => vec![Branch { id, edge: String::new(), is_listed: true }],
        None => folder.tops(subject),
    };
    let mut waiting: Vec<_> = tops.into_iter().rev().map(|branch| (branch, 0)).collect();
    let (mut items, mut repeated) = (Vec::new(), HashSet::default());
    while let Some((branch, depth)) = waiting.pop() {
        let Some(node) = graph.node(branch.id) else {
            items.push(Item::lost(branch.id, depth, branch.edge));
            continue;
        };
        let is_leaf = node.is_type() || is_empty_statement(node) || node.is_declaration() && !branch.is_listed;
        let mut item = folder.item(node, depth, branch);
        if !is_leaf && folder.opened.contains(&node.id) {
            (item.class, item.note) = (Class::Quiet, format!("@{} again", node.id));
            repeated.insert(node.id);
        } else if !is_leaf {
            let branches = folder.branches(node);
            if !branches.is_empty() && view.depth == Some(depth) {
                item.note = format!("more under @{}", node.id);
            } else if !branches.is_empty() {
                folder.opened.insert(node.id);
                waiting.extend(branches.into_iter().rev().map(|branch| (branch, depth + 1)));
            }
        }
        items.push(item);
    }
    for first in items.iter_mut().filter(|item| item.note.is_empty() && repeated.contains(&item.id)) {
        first.note = format!("@{}", first.id);
    }
    items
}

/// GCC writes one as a constant that is cast to void.
fn is_empty_statement(node: Node) -> bool {
    let leads_to = |key, kind| node.child(key).is_some_and(|child| child.kind() == kind);
    node.kind() == "nop_expr" && leads_to("type", "void_type") && leads_to("op 0", "integer_cst")
}

/// The function that a call names outright.
fn callee(call: Node<'_>) -> Option<Node<'_>> {
    call.child("fn").filter(|address| address.kind() == "addr_expr")?.child("op 0").filter(|node| node.is_declaration())
}

/// The declaration that goes into this node's label, with the key that leads to it.
fn absorbed(node: Node<'_>) -> Option<(&'static str, Node<'_>)> {
    let key = match node.kind() {
        "call_expr" | "aggr_init_expr" => return Some(("fn", callee(node)?)),
        "component_ref" => "op 1",
        "goto_expr" => "labl",
        "label_expr" => "name",
        _ => return None,
    };
    Some((key, node.child(key).filter(|target| matches!(target.kind(), "field_decl" | "label_decl"))?))
}

fn edge_name(kind: &str, key: &str) -> String {
    let is_numbered = key.starts_with(|c: char| c.is_ascii_digit());
    match (kind, key) {
        ("call_expr" | "aggr_init_expr", _) if is_numbered => return format!("arg {key}"),
        ("cond_expr", "op 0") => "if",
        ("cond_expr", "op 1") => "then",
        ("cond_expr", "op 2") => "else",
        ("try_finally_expr" | "try_catch_expr", "op 0") => "try",
        ("try_finally_expr", "op 1") => "finally",
        ("try_catch_expr", "op 1") => "on throw",
        ("array_ref", "op 1") => "index",
        (_, "hdlr") => "catch",
        (_, "clnp") => "cleanup",
        ("bind_expr", "body") | ("return_expr" | "expr_stmt", "expr") => "",
        _ if is_numbered || key.starts_with("op") => "",
        _ => key,
    }
    .into()
}

impl Folder {
    /// The variables that the dump has, then the body.
    fn tops(&mut self, subject: &Subject) -> Vec<Branch> {
        let root = subject.root;
        let mut tops = Vec::new();
        if root.function.is_whole_file() {
            return self.branches(root);
        } else if let Some(function) = subject.declaration {
            let is_local = |node: &Node| node.child("scpe").is_some_and(|scope| scope.id == function.id);
            let mut locals: Vec<_> =
                root.function.nodes().filter(|node| is_worth_listing(*node) && is_local(node)).collect();
            locals.sort_by_key(|node| node.position().map(|position| position.line));
            tops.extend(locals.into_iter().map(|node| Branch::listed(node, "")));
        }
        let body = root.references().find(|(key, _)| *key == "body").filter(|_| root.is_declaration());
        tops.push(Branch::used(body.map_or(root.id, |(_, id)| id), ""));
        tops
    }

    fn item<'dump>(&mut self, node: Node<'dump>, depth: usize, branch: Branch) -> Item<'dump> {
        let kind = node.kind();
        let label = match absorbed(node) {
            Some(("fn", function)) => format!("{}()", label::declared_name(function)),
            Some(("op 1", field)) => format!(".{}", label::declared_name(field)),
            Some((_, target)) => label::declared_name(target),
            None if node.is_type() => self.type_names.of(node),
            None if kind == "const_decl" => {
                let value = node.child("cnst").and_then(label::constant);
                [label::own_name(node), value].into_iter().flatten().collect::<Vec<_>>().join(" = ")
            }
            None if node.is_declaration() => label::declared_name(node),
            None if kind == "identifier_node" => label::own_name(node).unwrap_or_default(),
            None if kind == "case_label_expr" => case_label(node),
            None => label::constant(node).or(label::operator(kind).map(Into::into)).unwrap_or_default(),
        };
        let shows_type = !matches!(kind, "bind_expr" | "statement_list" | "return_expr" | "label_expr" | "goto_expr");
        let of = node.child("type").filter(|of| shows_type && of.kind() != "void_type");
        let line = node.position().filter(|_| branch.is_listed).map(|position| position.line).or(node.number("line"));
        let note = match label::what_constant_lacks(node) {
            Some(lack) => lack.into(),
            None if is_empty_statement(node) => "empty statement".into(),
            None if node.omits_operands() => "operands omitted by GCC".into(),
            None => line.map(|line| format!("line {line}")).unwrap_or_default(),
        };
        let type_name = of.map(|of| self.type_names.of(of)).unwrap_or_default();
        Item { id: node.id, depth, edge: branch.edge, kind, class: label::class(node), label, type_name, note }
    }

    fn branches(&mut self, node: Node) -> Vec<Branch> {
        let kind = node.kind();
        if node.is_declaration() {
            return self.contents(node);
        } else if kind == "constructor" {
            return elements(node);
        }
        let absorbed = absorbed(node).map(|(key, _)| key);
        let mut branches = Vec::new();
        for (key, id) in node.references() {
            match key {
                "vars" if node.function.is_whole_file() => branches.extend(self.chain(node.child(key))),
                // Otherwise this is only the first variable; all are listed above the body.
                "vars" | "type" => {}
                "name" if kind == "case_label_expr" => {}
                "low" | "high" if node.function.node(id).and_then(label::constant).is_some() => {}
                _ if Some(key) == absorbed => {}
                _ => branches.push(Branch::used(id, &edge_name(kind, key))),
            }
        }
        branches
    }

    /// What stands under a declaration where it is listed.
    fn contents(&mut self, node: Node) -> Vec<Branch> {
        let mut branches = match node.kind() {
            // The newest comes first.
            "namespace_decl" => self.chain(node.child("dcls")).into_iter().rev().collect(),
            "function_decl" => self.chain(node.child("args")),
            "template_decl" => Vec::from_iter(node.child("rslt").map(|result| Branch::listed(result, ""))),
            "type_decl" => {
                let is_named_here = |of: &Node| of.child("name").is_some_and(|name| name.id == node.id);
                let class = node.child("type").filter(|of| is_named_here(of) && !of.has("unql"));
                self.chain(class.and_then(|class| class.child("flds")))
            }
            _ => Vec::new(),
        };
        let own = node.references().filter(|(key, _)| matches!(*key, "init" | "body"));
        branches.extend(own.map(|(key, id)| Branch::used(id, key)));
        branches
    }

    fn chain(&mut self, first: Option<Node>) -> Vec<Branch> {
        let linked = std::iter::successors(first, |node| node.child("chain").or(node.child("chan")));
        let fresh = linked.take_while(|node| self.chained.insert(node.id));
        let has_built_ins = self.view.has_built_ins;
        let is_shown = |node: &Node| has_built_ins || node.position().is_some() || node.kind() == "namespace_decl";
        fresh.filter(is_shown).map(|node| Branch::listed(node, "")).collect()
    }
}

/// GCC's own temporaries are left out, unless they hold an expression that stands nowhere else.
/// Parameters are left out too, since the dump does not have their order.
fn is_worth_listing(node: Node) -> bool {
    node.kind() == "var_decl" && (node.has("init") || node.has("name") && !node.says("note", "artificial"))
}

fn case_label(node: Node) -> String {
    let bound = |key| node.child(key).and_then(label::constant);
    match (bound("low"), bound("high")) {
        (Some(low), Some(high)) => format!("case {low} ... {high}"),
        (Some(low), None) => format!("case {low}"),
        _ if node.has("low") => "case".into(),
        _ => "default".into(),
    }
}

/// The values of an aggregate, each with its index or member as the edge.
fn elements(constructor: Node) -> Vec<Branch> {
    let mut branches = Vec::new();
    let mut edge = String::new();
    for (key, id) in constructor.references() {
        match (key, constructor.function.node(id)) {
            ("idx", Some(index)) if index.is_declaration() => edge = format!(".{}", label::declared_name(index)),
            ("idx", Some(index)) => edge = format!("[{}]", label::constant(index).as_deref().unwrap_or("…")),
            ("val", _) => branches.push(Branch::used(id, &std::mem::take(&mut edge))),
            _ => {}
        }
    }
    branches
}
