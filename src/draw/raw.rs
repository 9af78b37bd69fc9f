//! The raw view: every node and field, as the dump has them.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::subject::Subject;
use super::{Class, Item, View, label};
use crate::gcc_tree::{Node, Value};

/// The nodes within the view's depth of its root, each with its distance and who first refers to it.
fn reach(subject: &Subject, view: View) -> HashMap<u32, (usize, u32)> {
    let root = view.root.unwrap_or(subject.root.id);
    let mut reached = HashMap::from_iter([(root, (0, 0))]);
    let mut waiting = VecDeque::from([(root, 0)]);
    while let Some((id, depth)) = waiting.pop_front() {
        let node = subject.root.function.node(id).filter(|_| view.depth != Some(depth));
        for (_, target) in node.into_iter().flat_map(Node::references) {
            reached.entry(target).or_insert_with(|| {
                waiting.push_back((target, depth + 1));
                (depth + 1, id)
            });
        }
    }
    reached
}

/// The nodes in view, in order of id.
pub fn nodes<'dump>(subject: &Subject<'dump>, view: View) -> Vec<Node<'dump>> {
    let all = subject.root.function.nodes();
    if view.root.is_none() && view.depth.is_none() && subject.root.id == 1 {
        return all.collect();
    }
    let reached = reach(subject, view);
    all.filter(|node| reached.contains_key(&node.id)).collect()
}

/// The fields that refer to no node, each as `key: value`.
pub fn plain_fields(node: Node) -> impl Iterator<Item = String> {
    node.fields().filter_map(|field| match field.value {
        Value::Reference(_) => None,
        Value::Text(text) if field.key == "strg" => Some(format!("strg: {}", label::quoted(text, usize::MAX))),
        Value::Text(text) if text.is_empty() => Some(field.key.into()),
        Value::Text(text) => Some(format!("{}: {}", field.key, label::escaped(text, usize::MAX))),
    })
}

/// The graph as a tree: a node is opened where it is nearest the root, and is a leaf elsewhere.
pub(super) fn items<'dump>(subject: &Subject<'dump>, view: View) -> Vec<Item<'dump>> {
    let reached = reach(subject, view);
    let mut opened = HashSet::default();
    let mut waiting = vec![(view.root.unwrap_or(subject.root.id), "", 0, 0)];
    let mut items = Vec::new();
    while let Some((id, key, depth, parent)) = waiting.pop() {
        let Some(node) = subject.root.function.node(id) else {
            items.push(Item::lost(id, depth, key.into()));
            continue;
        };
        let (label, type_name) = (format!("@{id}"), String::new());
        let mut item = Item {
            id,
            depth,
            edge: key.into(),
            kind: node.kind(),
            class: Class::Quiet,
            label,
            type_name,
            note: String::new(),
        };
        if reached[&id] == (depth, parent) && opened.insert(id) {
            item.class = label::class(node);
            item.label.extend(plain_fields(node).map(|field| format!("  {field}")));
            if view.depth != Some(depth) {
                waiting.extend(node.references().rev().map(|(key, target)| (target, key, depth + 1, id)));
            } else if node.references().next().is_some() {
                item.note = format!("more under @{id}");
            }
        } else {
            item.note = "shown elsewhere".into();
        }
        items.push(item);
    }
    items
}
