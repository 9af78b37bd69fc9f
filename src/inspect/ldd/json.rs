//! `ldd --format json`: one item for each file, with all that the other views show.

use std::path::Path;

use serde_json::{Value, json};

use super::{Binding, Options, classic, tree};
use crate::inspect::Page;
use crate::loader::{Attempt, ObjectId, Outcome, Process, Reason, Refusal};
use crate::names;
use crate::ship::Shipment;

pub fn write_error(file: &Path, refusal: &Refusal, page: &mut Page) {
    page.item(&json!({"file": file.to_string_lossy(), "error": refusal.to_string()}));
}

fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::Program | Reason::Path => "path",
        Reason::Interpreter => "loader",
        Reason::Rpath(_) => "rpath",
        Reason::LibraryPath => "ld-library-path",
        Reason::Runpath(_) => "runpath",
        Reason::Cache => "cache",
        Reason::SystemFolder => "system",
    }
}

fn attempts(attempts: &[Attempt]) -> Value {
    Value::from_iter(attempts.iter().map(|attempt| {
        let outcome = match attempt.outcome {
            Outcome::Absent => "absent",
            Outcome::OtherMachine(_) => "other-machine",
            Outcome::RuledOut => "ruled-out",
            Outcome::EndsList(_) => "ends-list",
            Outcome::Unusable(_) => "unusable",
        };
        let detail = Some(tree::outcome_in_words(attempt)).filter(|detail| !detail.is_empty());
        json!({"path": attempt.path.to_string_lossy(), "reason": reason_name(attempt.reason), "outcome": outcome, "detail": detail})
    }))
}

pub fn write(file: &Path, process: &Process, options: &Options, page: &mut Page) {
    let path = |id: ObjectId| process[id].path.to_string_lossy();
    let libraries = process.libraries().iter().map(|library| {
        json!({
            "name": library.name.to_string(),
            "path": library.path.to_string_lossy(),
            "needed_by": library.needed_by.map(path),
            "reason": reason_name(library.reason),
            "tried": attempts(&library.passed_over),
        })
    });
    let missing = process.missing.iter().map(|missing| {
        json!({"name": missing.name.to_string(), "needed_by": path(missing.needed_by), "tried": attempts(&missing.tried)})
    });
    let versions = process.missing_versions().into_iter().map(|missing| {
        json!({
            "version": missing.version.to_string(),
            "library": path(missing.library),
            "needed_by": path(missing.needed_by),
            "fatal": missing.lack.is_fatal(),
        })
    });
    let symbols = classic::undefined_symbols(process, options).into_iter().map(|symbol| {
        json!({
            "name": symbol.name.to_string(),
            "display": names::display(&symbol.name),
            "version": symbol.version.map(|version| version.to_string()),
            "needed_by": path(symbol.needed_by),
            "lazy": symbol.is_lazy,
        })
    });
    let copies = classic::stale_copies(process, options).into_iter().map(|copy| {
        json!({
            "name": copy.name.to_string(),
            "library": path(copy.library),
            "copy_size": copy.copy_size,
            "library_size": copy.library_size,
            "protected": copy.is_protected,
        })
    });
    page.item(&json!({
        "file": file.to_string_lossy(),
        "error": null,
        "libraries": Value::from_iter(libraries),
        "missing": Value::from_iter(missing),
        "missing_loader": process.missing_interpreter.as_ref().map(|path| path.to_string_lossy()),
        "missing_versions": Value::from_iter(versions),
        "undefined_symbols": (options.binding != Binding::None).then(|| Value::from_iter(symbols)),
        "stale_copies": (options.binding != Binding::None).then(|| Value::from_iter(copies)),
        "ship": Shipment::of(std::slice::from_ref(process), options.is_shipping),
    }));
}
