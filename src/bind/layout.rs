//! Lays out generated text.

/// Every generated file says this at its top.
pub const WRITTEN_BY: &str = "Written by linklens bind";

pub const WIDTH: usize = 110;

/// `open` and the items and `close`: on one line if they fit, else filled in below the first.
pub fn call(indent: &str, open: &str, items: &[String], close: &str) -> String {
    let line = format!("{indent}{open}{}{close}\n", items.join(", "));
    if line.len() <= WIDTH || items.is_empty() {
        return line;
    }
    let mut lines = vec![String::new()];
    for (at, item) in items.iter().enumerate() {
        let item = if at + 1 < items.len() { format!("{item},") } else { format!("{item}{close}") };
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line = item,
            Some(line) if indent.len() + 4 + line.len() + 1 + item.len() <= WIDTH => *line += &format!(" {item}"),
            _ => lines.push(item),
        }
    }
    format!("{indent}{open}\n") + &lines.iter().map(|line| format!("{indent}    {line}\n")).collect::<String>()
}

/// Breaks lines at blanks to fit `width`. What is carried over is indented further.
pub fn filled(lines: &[String], width: usize) -> Vec<String> {
    let mut all = Vec::new();
    for line in lines {
        let indent = " ".repeat(line.len() - line.trim_start().len() + 4);
        let mut rest = line.clone();
        while let Some(at) =
            rest.get(..width).and_then(|head| head.rfind(' ')).filter(|&at| at > indent.len() && rest.len() > width)
        {
            all.push(rest[..at].to_owned());
            rest = format!("{indent}{}", &rest[at + 1..]);
        }
        all.push(rest);
    }
    all
}

/// For a comment of C or C++, where a backslash or its trigraph would join a line to the next.
pub fn filled_for_c(lines: &[String], width: usize) -> Vec<String> {
    let guarded = |line: String| match line.trim_end() {
        end if end.ends_with('\\') || end.ends_with("??/") => format!("{end} ~"),
        end => end.to_owned(),
    };
    filled(lines, width).into_iter().map(guarded).collect()
}
