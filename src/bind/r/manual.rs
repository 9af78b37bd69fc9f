//! Writes a help page for each module, external procedure and COMMON block.

use super::names::arguments;
use crate::bind::layout::{self, WRITTEN_BY};
use crate::bind::runtime::surface::{Entry, Space, Surface};
use crate::bind::spell;

/// The width that `R CMD check` asks for.
const WIDTH: usize = 88;

fn escaped(text: &str) -> String {
    text.chars().map(|c| if "\\%{}".contains(c) { format!("\\{c}") } else { c.into() }).collect()
}

/// Rd takes a line that starts with `#if` for a directive, so each is indented.
fn verbatim(lines: &[String]) -> String {
    let lines: String = layout::filled(lines, WIDTH).iter().map(|line| format!(" {}\n", escaped(line))).collect();
    if lines.is_empty() { lines } else { format!("\\preformatted{{{lines}}}\n") }
}

fn sections(surface: &Surface, home: &str, space: &Space, text: &mut String) {
    let mut data = Vec::new();
    for (name, entry) in &space.entries {
        let name = format!("{home}${name}");
        let mut section = |head: String, lines: &[String]| {
            *text += &format!("\\section{{{}}}{{\n{}}}\n", escaped(&head), verbatim(lines))
        };
        match entry {
            Entry::Callable(number) => {
                let (title, lines) = surface.help(&surface.callables[*number]);
                section(
                    format!("{name}({})", arguments(surface, *number).0.join(", ")),
                    &[vec![title], lines].concat(),
                );
            }
            Entry::Class(id) => {
                let (view, comment) = (&surface.classes[id], surface.plan.classes[*id].comment.clone());
                let constructors =
                    view.constructor.into_iter().flat_map(|number| surface.help(&surface.callables[number]).1);
                section(
                    format!("{name}(...)"),
                    &[view.space.title.clone()].into_iter().chain(comment).chain(constructors).collect::<Vec<_>>(),
                );
                sections(surface, &format!("{name}()"), &view.space, text);
            }
            Entry::Space(number) => sections(surface, &name, &surface.spaces[*number], text),
            Entry::Constant(variable, _) => data.push(spell::declaration(variable)),
            Entry::Variable(get, set) => {
                let notes = get.or(*set).map(|number| surface.notes(surface.callables[number].specifics[0].0));
                data.extend([name].into_iter().chain(notes.into_iter().flatten().map(|line| format!("    {line}"))));
            }
        }
    }
    text.extend(
        (!data.is_empty()).then(|| format!("\\section{{Data of {}}}{{\n{}}}\n", escaped(home), verbatim(&data))),
    );
}

pub fn write(surface: &Surface) -> Vec<(String, Vec<u8>)> {
    let page = |(name, entry): &(String, Entry)| {
        let mut body = String::new();
        let title = match entry {
            Entry::Space(number) => {
                body +=
                    &format!("\\description{{An environment. Its members are reached as \\code{{{name}$name}}.}}\n");
                sections(surface, name, &surface.spaces[*number], &mut body);
                surface.spaces[*number].title.clone()
            }
            Entry::Callable(number) => {
                let ((title, lines), (formals, _)) =
                    (surface.help(&surface.callables[*number]), arguments(surface, *number));
                let usage = layout::filled(&[format!("{name}({})", formals.join(", "))], WIDTH).join("\n");
                body +=
                    &format!("\\description{{{}\n{}}}\n\\usage{{\n{usage}\n}}\n", escaped(&title), verbatim(&lines));
                let names: Vec<&str> = formals.iter().map(|it| it.trim_end_matches(" = NULL")).collect();
                body.extend(
                    (!names.is_empty())
                        .then(|| format!("\\arguments{{\\item{{{}}}{{as declared above.}}}}\n", names.join(", "))),
                );
                title
            }
            _ => return None,
        };
        let title = escaped(title.trim_end_matches('.'));
        let text =
            format!("% {WRITTEN_BY}; do not edit.\n\\name{{{name}}}\n\\alias{{{name}}}\n\\title{{{title}}}\n{body}");
        // R refuses the file names that Windows keeps for devices, such as aux.Rd.
        Some((format!("man/{name}-help.Rd"), text.into_bytes()))
    };
    surface.top.iter().filter_map(page).collect()
}
