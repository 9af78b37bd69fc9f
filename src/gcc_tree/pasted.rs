//! Gives back its layout to a dump that has been through a web page, a mail or an editor.

use bstr::ByteSlice;

use super::read::{after_id, starts_with_field};

const NO_BREAK_SPACE: &str = "\u{a0}";

/// True where lines have been indented, or have lost their indentation or their runs of blanks.
pub fn has_lost_layout(text: &[u8]) -> bool {
    let is_first = |line: &&[u8]| after_id(&plain(line), 1).is_some();
    let lines = || text.lines_with_terminator().skip_while(|line| !is_first(line));
    let Some(first) = lines().next().filter(|line| line.ends_with(b"\n")) else { return false };
    // What follows the start of a string may be part of it.
    let is_unindented =
        |(node, next): (&[u8], _)| node.starts_with(b"@") && !node.contains_str("strg: ") && starts_with_field(next);
    !first.trim_start_with(|c| c == '\u{feff}').starts_with(b"@1      ")
        || (!text.contains_str("\n     ") && lines().zip(lines().skip(1)).any(is_unindented))
}

fn plain(line: &[u8]) -> Vec<u8> {
    line.replace(NO_BREAK_SPACE, " ").trim().into()
}

/// Runs of blanks within a string cannot be had back.
pub fn restored(text: &[u8]) -> Vec<u8> {
    let (mut whole, mut is_in_node) = (Vec::new(), false);
    for mut line in text.lines().map(plain) {
        let continues = is_in_node && starts_with_field(&line);
        is_in_node = continues || line.starts_with(b"@");
        whole.extend(if continues { &b"     "[..] } else { b"" });
        // Two blanks end the text of a constant.
        if let Some(at) = line.rfind(" lngt: ").filter(|&at| !line[..at].ends_with(b" ")) {
            line.insert(at, b' ');
        }
        whole.extend(line);
        whole.push(b'\n');
    }
    whole
}
