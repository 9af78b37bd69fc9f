//! The kernels that one object needs, from the assembly that build.rs made of them all.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

const ALL: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.s"));
const CHECKED: &str = include_str!(concat!(env!("OUT_DIR"), "/checked_kernels.s"));

/// Each kernel is a COMDAT group, so a link keeps one copy of it.
pub fn of(prefix: &str, kernels: &BTreeSet<&str>) -> String {
    let all = if prefix.contains("checked") { CHECKED } else { ALL };
    let sections: Vec<(&str, &str)> = all.split("\t.section\t").filter_map(|part| part.split_once('\n')).collect();
    let mut wanted: Vec<String> = kernels.iter().map(|kernel| format!("{prefix}{kernel}")).collect();
    let (mut text, mut written) = (String::new(), BTreeSet::new());
    while let Some(name) = wanted.pop() {
        let start = format!(".text.{name},");
        let Some((_, code)) = sections.iter().find(|(header, _)| header.starts_with(&start)) else { continue };
        if written.insert(name.clone()) {
            let words = code.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            wanted.extend(words.filter(|word| word.starts_with(prefix) && *word != name).map(String::from));
            add(&mut text, &format!("{start}\"axG\",@progbits,{name},comdat"), code);
        }
    }
    if !written.is_empty() {
        let constants = sections.iter().filter(|(header, _)| header.starts_with(".rodata"));
        constants.for_each(|(header, data)| add(&mut text, header, data));
    }
    // The compiler's own labels start in the same way.
    text.replace(".L", ".Llinklens")
}

fn add(text: &mut String, header: &str, body: &str) {
    *text += &format!("\t.pushsection\t{header}\n");
    text.extend(body.split_inclusive('\n').filter(|line| !line.starts_with("\t.ident")));
    *text += "\t.popsection\n";
}
