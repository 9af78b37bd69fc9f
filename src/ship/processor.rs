//! How new the other machine's processor must be.

use rayon::prelude::*;
use serde::Serialize;

use crate::loader::Object;
use crate::machine_code::level::extensions;

#[derive(Serialize)]
pub struct Level {
    /// Of x86-64, from 2 to 4.
    pub level: u32,
    pub needed_by: String,
    pub evidence: Evidence,
    pub instruction: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// The loader holds the processor to the file's mark.
    Marked,
    Instructions,
    /// The file has such instructions, and asks the processor what it can do.
    Dispatched,
}

/// The files that go beyond the first x86-64, highest first. It decodes all of their code.
pub fn levels(files: &[&Object]) -> Vec<Level> {
    let of = |file: &&Object| {
        let level =
            |level, evidence, instruction| Level { level, needed_by: file.name.to_string(), evidence, instruction };
        let marked = file.marked_level().unwrap_or(1);
        let used = extensions(file.data()).filter(|it| it.level > marked).map(|it| {
            level(
                it.level,
                if it.asks_processor { Evidence::Dispatched } else { Evidence::Instructions },
                Some(it.example),
            )
        });
        [(marked > 1).then(|| level(marked, Evidence::Marked, None)), used]
    };
    let mut levels: Vec<_> = files.par_iter().flat_map_iter(of).flatten().collect();
    levels.sort_by_key(|it| std::cmp::Reverse(it.level));
    levels
}
