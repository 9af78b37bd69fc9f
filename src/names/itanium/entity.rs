//! A symbol taken apart, so that a diagnosis can say in which part two names differ.

use super::limits::MAX_DEPTH;
use super::print::{self, Printer};
use super::tree::{Id, List, Node, Span, Tree};
use super::{Options, Reading, parse};

/// A symbol's parts, each printed with the default options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entity {
    /// When set, the other fields describe the class, function or variable that the symbol serves.
    /// A type that is not a class is printed whole in `name`.
    pub special: Option<Special>,
    /// The enclosing namespaces and classes, outermost first, with template arguments but no ABI
    /// tags of their own. A local entity's first component is its function.
    pub scope: Vec<String>,
    /// Without template arguments or ABI tags.
    pub name: String,
    pub role: Role,
    /// Of the last component only. Each element of a pack is an argument.
    pub template_arguments: Option<Vec<String>>,
    /// Of every component, outermost first.
    pub abi_tags: Vec<String>,
    /// `None` for data. Each element of a pack is a parameter.
    pub parameters: Option<Vec<String>>,
    /// Of a member function, such as `const &`.
    pub qualifiers: String,
    /// Only templates record it.
    pub result: Option<String>,
    /// Whether the name carries the `L` mark of internal linkage.
    pub internal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Constructor,
    Destructor,
    Operator,
}

/// Something that the compiler makes for a class, function or variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Vtable,
    Vtt,
    /// Described by the derived class, whose object file defines it.
    ConstructionVtable,
    Typeinfo,
    TypeinfoName,
    Thunk,
    Guard,
    TlsInit,
    TlsWrapper,
    Other,
}

impl Entity {
    /// Clone suffixes, such as `.cold`, are ignored.
    pub fn parse(symbol: &[u8]) -> Option<Entity> {
        let mut tree = Tree::default();
        let root =
            parse::parse(symbol, Options::default(), Reading::AsDeclared, &mut tree, &mut parse::Buffers::default())?;
        let (mut buffers, mut out) = (print::Buffers::default(), Vec::new());
        let mut printer =
            Printer::new(symbol, Reading::AsDeclared, &tree, &mut buffers, &mut out, super::limits::MAX_KEPT);

        let (special, subject) = subject(&tree, root);
        let (name, signature) = match tree[subject] {
            Node::Function { name, signature } => (name, Some(signature)),
            _ => (subject, None),
        };
        let path = Path::of(&tree, name)?;
        let (last, enclosing) = path.components.split_last()?;

        let mut scope = Vec::new();
        if path.starts_with_abbreviation(&tree) {
            scope.push("std".to_owned());
        }
        for component in enclosing {
            let mut text = component.bare_name(&tree, &mut printer)?;
            if let Some(arguments) = component.arguments {
                text += &printer.capture(|printer| printer.angle_brackets(arguments))?;
            }
            scope.push(text);
        }
        let template_arguments = items(&mut printer, last.arguments)?;
        if let Some(arguments) = last.arguments {
            printer.enter_template(arguments);
        }
        let role = role(tree[last.name]);
        // An inherited constructor is mangled with the name of the base class.
        let named_after = enclosing
            .last()
            .filter(|class| role == Role::Constructor && matches!(tree[class.name], Node::Identifier(_)));
        let qualifiers = signature.map(|signature| signature.qualifiers).unwrap_or_default();
        Some(Entity {
            special,
            scope,
            name: named_after.unwrap_or(last).bare_name(&tree, &mut printer)?,
            role,
            template_arguments,
            abi_tags: path.tags.iter().map(|tag| String::from_utf8_lossy(tag.of(symbol)).into_owned()).collect(),
            result: match signature.and_then(|signature| signature.result) {
                Some(result) => Some(printer.capture(|printer| printer.node(result))?),
                None => None,
            },
            parameters: items(&mut printer, signature.map(|signature| signature.parameters))?,
            qualifiers: qualifiers.words().collect::<Vec<_>>().join(" "),
            internal: path.is_internal(&tree),
        })
    }
}

/// Looks through clones and special names to what they were made for.
fn subject(tree: &Tree, mut id: Id) -> (Option<Special>, Id) {
    let mut special = None;
    loop {
        let (kind, inner) = match tree[id] {
            Node::Clone { original, .. } => (None, original),
            Node::Special { kind, target, .. } => (Some(kind), target),
            Node::ConstructionVtable { derived, .. } => (Some(Special::ConstructionVtable), derived),
            Node::ReferenceTemporary { name, .. } => (Some(Special::Other), name),
            _ => return (special, id),
        };
        special = special.or(kind);
        id = inner;
    }
}

fn role(name: Node) -> Role {
    match name {
        Node::Constructor(_) => Role::Constructor,
        Node::Destructor(_) => Role::Destructor,
        Node::Operator(_) | Node::Conversion(_) | Node::LiteralOperator(_) | Node::VendorOperator(_) => Role::Operator,
        _ => Role::Plain,
    }
}

/// The outer `None` means that the list cannot be printed.
fn items(printer: &mut Printer, list: Option<List>) -> Option<Option<Vec<String>>> {
    let Some(list) = list else { return Some(None) };
    let mut texts = Vec::new();
    printer.capture_items(list, &mut texts)?;
    Some(Some(texts))
}

struct Component {
    name: Id,
    arguments: Option<List>,
}

impl Component {
    fn bare_name(&self, tree: &Tree, printer: &mut Printer) -> Option<String> {
        match tree[self.name] {
            Node::Abbreviation { of, in_full } => Some(of.spelling(in_full).to_owned()),
            _ => printer.capture(|printer| printer.node(self.name)),
        }
    }
}

/// A name's components and ABI tags, outermost first.
#[derive(Default)]
struct Path {
    components: Vec<Component>,
    tags: Vec<Span>,
}

impl Path {
    fn of(tree: &Tree, name: Id) -> Option<Path> {
        let mut path = Path::default();
        let mut pending = vec![(name, None)];
        while let Some((id, arguments)) = pending.pop() {
            if path.components.len() + path.tags.len() > MAX_DEPTH as usize {
                return None;
            }
            match tree[id] {
                Node::Nested { scope, name } | Node::Local { function: scope, entity: name } => {
                    pending.extend([(scope, None), (name, arguments)]);
                }
                Node::Template { name, arguments: own } if arguments.is_none() => pending.push((name, Some(own))),
                Node::Tagged { name, tag } => {
                    path.tags.push(tag);
                    pending.push((name, arguments));
                }
                _ => path.components.push(Component { name: id, arguments }),
            }
        }
        path.components.reverse();
        path.tags.reverse();
        Some(path)
    }

    fn starts_with_abbreviation(&self, tree: &Tree) -> bool {
        self.components.first().is_some_and(|first| matches!(tree[first.name], Node::Abbreviation { .. }))
    }

    /// A local entity takes the mark from its function.
    fn is_internal(&self, tree: &Tree) -> bool {
        self.components.iter().any(|component| {
            let name = match tree[component.name] {
                Node::Function { name, .. } => name,
                _ => component.name,
            };
            let index = tree.last_component(name).index();
            tree.internal.binary_search_by_key(&index, |id| id.index()).is_ok()
        })
    }
}
