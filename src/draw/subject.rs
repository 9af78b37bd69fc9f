//! The functions that a dump has to show, and which of them a name means.

use bstr::{BStr, ByteSlice};

use super::label;
use crate::gcc_tree::{Dump, Function, Node};
use crate::names::fortran::source_name::{Hints, SourceName};

/// No real C++ declaration comes near this many characters.
const LONGEST_NAME: usize = 4000;

pub struct Subject<'dump> {
    /// Its place in the list, from 1.
    pub number: usize,
    pub name: String,
    pub symbol: Option<&'dump BStr>,
    pub root: Node<'dump>,
    /// Its own `function_decl`. In C and C++ that is there only as the scope of something it uses.
    pub declaration: Option<Node<'dump>>,
    /// A base name and a line.
    pub place: Option<(&'dump BStr, u32)>,
}

impl<'dump> Subject<'dump> {
    /// One for each graph.
    pub fn all_in(dump: &'dump Dump) -> Vec<Self> {
        let subject = |(index, graph): (usize, Function<'dump>)| Self {
            symbol: graph.symbol(),
            ..Self::new(index, label::escaped(graph.name(), LONGEST_NAME), graph.root(), own_declaration(graph))
        };
        dump.functions().enumerate().map(subject).collect()
    }

    /// One for each function with a body in a whole file's graph.
    pub fn all_within(graph: Function<'dump>) -> Vec<Self> {
        let defined = graph.nodes().filter(|node| node.kind() == "function_decl" && node.child("body").is_some());
        defined
            .enumerate()
            .map(|(index, node)| Self::new(index, label::declared_name(node), node, Some(node)))
            .collect()
    }

    fn new(index: usize, name: String, root: Node<'dump>, declaration: Option<Node<'dump>>) -> Self {
        let place = declaration.and_then(Node::position).map(|position| (position.file, position.line));
        Self { number: index + 1, name, symbol: declaration.and_then(Node::symbol), root, declaration, place }
    }

    /// `main.c:3`, or nothing.
    pub fn place_text(&self) -> String {
        self.place.map(|(file, line)| format!("{}:{line}", label::escaped(file, label::LONGEST))).unwrap_or_default()
    }

    /// The name with its scopes, but with no result, parameters or template arguments.
    pub fn path(&self) -> String {
        // A method that holds a lambda or a class keeps its qualifier.
        let name = self.name.split(" [with ").next().unwrap_or_default().replace(") const::", ")::");
        let mut path = String::new();
        let mut nesting = 0_usize;
        for (at, c) in name.char_indices() {
            let rest = &name[at..];
            let starts_word = path.is_empty() || path.ends_with(':');
            match c {
                'o' if nesting == 0 && starts_word && is_operator(rest) => {
                    let skipped = if rest.starts_with("operator()") { "operator()".len() } else { 0 };
                    return path + &rest[..rest[skipped..].find('(').map_or(rest.len(), |end| skipped + end)];
                }
                '<' if nesting == 0 && rest.starts_with("<lambda") => return path + "<lambda>",
                // A function that returns a pointer to a function: `int (* pick(int))(int)`.
                '(' if nesting == 0 && rest.starts_with("(*") => path.clear(),
                '(' if nesting == 0 && !path.is_empty() && path != "decltype" && !is_scope(rest) => break,
                '<' | '(' => nesting += 1,
                '>' | ')' => nesting = nesting.saturating_sub(1),
                _ if nesting > 0 => {}
                ' ' | '*' | '&' => path.clear(),
                _ => path.push(c),
            }
        }
        if path.is_empty() { name } else { path }
    }

    /// 0 for a sure match with what the user typed, and more for looser ones.
    fn distance_from(&self, wanted: &str) -> Option<u8> {
        let path = self.path();
        let ends_path = |path: &str, wanted: &str| {
            path.strip_suffix(wanted).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
        };
        let squeezed = |text: &str| text.replace(' ', "");
        // Only its symbol says which module a Fortran procedure is in.
        let in_module = self.symbol.and_then(|symbol| SourceName::read(symbol.to_str().ok()?, &Hints::default()));
        let tests = [
            self.name == wanted || path == wanted || wanted.parse() == Ok(self.number),
            ends_path(&path, wanted) || self.symbol.is_some_and(|symbol| symbol == wanted),
            wanted.contains(['(', '<', '=']) && squeezed(&self.name).contains(&squeezed(wanted)),
            ends_path(&in_module.map_or(path.to_lowercase(), |name| name.path.join("::")), &wanted.to_lowercase()),
        ];
        tests.iter().position(|&holds| holds).map(|distance| distance as u8)
    }
}

fn is_operator(text: &str) -> bool {
    text.strip_prefix("operator").is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// Whether these brackets are followed by `::`, as in `main()::Local::f()`.
fn is_scope(brackets: &str) -> bool {
    let mut nesting = 0;
    let end = brackets.find(|c| {
        nesting += i32::from(c == '(') - i32::from(c == ')');
        nesting == 0
    });
    end.is_some_and(|end| brackets[end + 1..].starts_with("::"))
}

/// The numbers of the subjects that fit a name best.
pub fn matching<'a>(subjects: impl Iterator<Item = &'a Subject<'a>>, wanted: &str) -> Vec<usize> {
    let fits: Vec<_> = subjects.filter_map(|subject| Some((subject.distance_from(wanted)?, subject.number))).collect();
    let best = fits.iter().map(|(distance, _)| *distance).min();
    fits.into_iter().filter(|(distance, _)| Some(*distance) == best).map(|(_, number)| number).collect()
}

fn own_declaration(graph: Function<'_>) -> Option<Node<'_>> {
    if graph.root().is_declaration() {
        return Some(graph.root()).filter(|_| graph.is_fortran());
    }
    // Callees bring their own parameters along, so only those that the body itself uses count.
    let is_code = |node: &Node| !node.is_declaration() && !node.is_type();
    let used = graph.nodes().filter(is_code).flat_map(Node::references).filter_map(|(_, id)| graph.node(id));
    let locals = used.filter(|node| matches!(node.kind(), "result_decl" | "parm_decl" | "var_decl" | "label_decl"));
    let heading = &graph.name()[..graph.name().len().min(LONGEST_NAME)];
    // A nested function uses its parent's variables too. Constructors and operators have no plain name.
    let is_named = |scope: &Node| match scope.name() {
        Some(name) if heading.contains(&b'(') => name.starts_with(b"__") || heading.contains_str(name),
        Some(name) => heading == name,
        None => true,
    };
    locals.filter_map(|local| local.child("scpe")).find(|scope| scope.kind() == "function_decl" && is_named(scope))
}
