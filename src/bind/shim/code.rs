//! Lays out Fortran: indents by its blocks and continues long lines.

use crate::bind::layout::WIDTH;

/// Statements for the inside of the module.
#[derive(Default)]
pub struct Code {
    text: String,
    depth: usize,
}

fn opens(line: &str) -> bool {
    let unit = line.trim_start_matches("recursive ").trim_start_matches("pure ");
    line.ends_with(" then")
        || ["subroutine ", "function "].iter().any(|word| unit.starts_with(word) && is_name_next(&unit[word.len()..]))
        || ["select type (", "type, extends(", "type :: ", "do i = "].iter().any(|words| line.starts_with(words))
        || ["interface", "abstract interface"].contains(&line)
}

/// Fortran has no reserved words, so `function = 1` is an assignment.
fn is_name_next(rest: &str) -> bool {
    rest.starts_with(|c: char| c.is_ascii_alphabetic())
}

impl Code {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Takes one statement to a line.
    pub fn add(&mut self, lines: impl AsRef<str>) {
        for line in lines.as_ref().split('\n').map(str::trim) {
            let ends = line.strip_prefix("end ").is_some_and(is_name_next);
            let divides = ["else", "contains", "class default"].contains(&line)
                || ["else if (", "type is (", "class is ("].iter().any(|words| line.starts_with(words));
            self.depth = self.depth.saturating_sub(usize::from(ends || divides));
            self.write(line);
            self.depth += usize::from(divides || opens(line));
        }
    }

    pub fn add_all(&mut self, lines: &[String]) {
        lines.iter().for_each(|line| self.add(line));
    }

    fn write(&mut self, mut line: &str) {
        let mut indent = if line.is_empty() { String::new() } else { "  ".repeat(self.depth.min(20) + 1) };
        let further = format!("{indent}    ");
        while indent.len() + line.len() > WIDTH && !line.starts_with('!') {
            let head = &line[..WIDTH - indent.len() - 2];
            let (end, mark, next) = match head.rfind(", ").map(|comma| comma + 1).or_else(|| head.rfind(' ')) {
                Some(blank) => (blank + 1, "&", further.clone()),
                None => (head.len(), "&", format!("{further}&")),
            };
            self.text += &format!("{indent}{}{mark}\n", &line[..end]);
            (line, indent) = (&line[end..], next);
        }
        self.text += &format!("{indent}{line}\n");
    }
}

/// `action`, which may be several statements, under a condition if there is one.
pub fn guarded(condition: Option<&str>, action: &str) -> String {
    match condition {
        None => action.to_owned(),
        Some(condition) if action.contains('\n') || action.starts_with("if (") => {
            format!("if ({condition}) then\n{action}\nend if")
        }
        Some(condition) => format!("if ({condition}) {action}"),
    }
}

/// A statement that gives `to` the bytes of `from`, which is of the same type. Nothing is copied in depth or finalised.
pub fn moved(from: &str, to: &str) -> String {
    format!("call linklens_move(c_loc({from}), c_loc({to}), storage_size({to}, c_size_t)/8)")
}

pub fn colons(rank: usize) -> String {
    if rank == 0 { String::new() } else { format!("({})", vec![":"; rank].join(", ")) }
}
