//! `LIB.json`, and the summary for the terminal.

use std::collections::BTreeMap;

use serde::Serialize;

use super::plan::{Plan, Routine, is_by_choice};
use super::runtime::Host;
use super::{Request, c};
use crate::text::{by_count, listed};

/// How many of the procedures that are not bound are named on the terminal.
const MOST_SHOWN: usize = 10;

#[derive(Default, Serialize)]
struct Report<'a> {
    schema: u32,
    bound: Vec<Bound<'a>>,
    skipped: Vec<Skipped<'a>>,
    types: Vec<Bound<'a>>,
    data: Vec<Datum<'a>>,
    skipped_data: Vec<Skipped<'a>>,
}

#[derive(Serialize)]
struct Bound<'a> {
    fortran: String,
    c: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<&'static str>,
    /// What it falls short in.
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<String>,
}

#[derive(Serialize)]
struct Skipped<'a> {
    fortran: String,
    reason: &'a str,
}

#[derive(Serialize)]
struct Datum<'a> {
    fortran: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    c: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    get: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set: Option<&'a str>,
}

fn bound<'a>(plan: &Plan, routine: &'a Routine) -> Result<Bound<'a>, Skipped<'a>> {
    let fortran = routine.fortran.clone();
    let own = routine.own_c_name.as_deref().filter(|_| c::has_own_prototype(plan, routine));
    let limit = match (&routine.withdrawn, own) {
        (Some(reason), None) => return Err(Skipped { fortran, reason }),
        (Some(reason), Some(_)) => Some(format!("only in C: {reason}")),
        (None, _) => {
            let mut limits = routine.signature.omissions.clone();
            limits.extend(Host::Python.why_not(plan, routine).map(|reason| format!("not in Python: {reason}")));
            limits.extend(plan.undefined.contains(&routine.c_name).then(|| "no linked library defines it".into()));
            (!limits.is_empty()).then(|| limits.join("; "))
        }
    };
    let symbol = own.and(routine.library_symbol.as_deref()).or(Some(routine.entry()));
    let via = Some(if own.is_some() || routine.direct_symbol.is_some() { "direct" } else { "shim" });
    Ok(Bound { fortran, c: own.unwrap_or(&routine.c_name), symbol, via, limit })
}

fn report(plan: &Plan) -> Report<'_> {
    let mut report = Report { schema: 1, ..Report::default() };
    for routine in plan.routines.iter().filter(|routine| routine.is_procedure() && !routine.is_array_form) {
        match bound(plan, routine) {
            Ok(bound) => report.bound.push(bound),
            Err(skipped) => report.skipped.push(skipped),
        }
    }
    for class in &plan.classes {
        match &class.withdrawn {
            None => report.types.push(Bound {
                fortran: class.fortran(),
                c: &class.c_name,
                symbol: None,
                via: None,
                limit: None,
            }),
            Some(reason) => report.skipped_data.push(Skipped { fortran: class.fortran(), reason }),
        }
    }
    for datum in &plan.data {
        let name = |id: Option<usize>| id.filter(|&id| plan.is_live(id)).map(|id| plan.routines[id].c_name.as_str());
        let (fortran, c) =
            (datum.fortran.clone(), datum.constant.as_ref().map(|(name, _)| name).or(datum.own_c_name.as_ref()));
        match plan.why_not_datum(datum) {
            None => report.data.push(Datum {
                fortran,
                c: c.map(String::as_str),
                get: name(datum.getter),
                set: name(datum.setter),
            }),
            Some(reason) => report.skipped_data.push(Skipped { fortran, reason }),
        }
    }
    for block in &plan.commons {
        let fortran = format!("/{}/", block.name);
        match &block.withdrawn {
            None => report.data.push(Datum { fortran, c: Some(&block.c_name), get: None, set: None }),
            Some(reason) => report.skipped_data.push(Skipped { fortran, reason }),
        }
    }
    [&mut report.bound, &mut report.types].into_iter().for_each(|all| all.sort_by(|a, b| a.fortran.cmp(&b.fortran)));
    [&mut report.skipped, &mut report.skipped_data]
        .into_iter()
        .for_each(|all| all.sort_by(|a, b| a.fortran.cmp(&b.fortran)));
    report.data.sort_by(|a, b| a.fortran.cmp(&b.fortran));
    report
}

pub fn json(plan: &Plan) -> String {
    serde_json::to_string_pretty(&report(plan)).expect("a report holds only strings and numbers") + "\n"
}

pub fn summary(plan: &Plan, request: &Request, files: &[String]) -> String {
    let report = report(plan);
    let (bound, all) = (report.bound.len(), report.bound.len() + report.skipped.len());
    let counted = |count: usize, one, many| (count > 0).then(|| format!("{count} {}", by_count(count, one, many)));
    let counts = [
        Some(format!("{bound} of {all} {}", by_count(all, "procedure", "procedures"))),
        counted(report.types.len(), "type", "types"),
        counted(report.data.len(), "data item", "data items"),
    ];
    let mut text = format!("Bound {}.\n", listed(counts.into_iter().flatten(), 3));
    let skipped = report.skipped.iter().chain(&report.skipped_data);
    let unasked: Vec<&Skipped> = skipped.filter(|it| !is_by_choice(it.reason)).collect();
    text.extend(unasked.iter().take(MOST_SHOWN).map(|it| format!("  not {}: {}\n", it.fortran, it.reason)));
    if unasked.len() > MOST_SHOWN {
        text += &format!("  and {} more, in {}.json\n", unasked.len() - MOST_SHOWN, plan.name);
    }
    for (host, title) in
        [(Host::Python, "Python"), (Host::R, "R")].into_iter().take(1 + usize::from(request.makes_r_package))
    {
        let mut lost: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (_, routine) in plan.live_routines().filter(|(_, it)| it.is_procedure() && !it.is_array_form) {
            host.why_not(plan, routine)
                .into_iter()
                .for_each(|reason| lost.entry(reason).or_default().push(&routine.fortran));
        }
        text.extend(
            lost.iter().map(|(reason, names)| format!("  {title} cannot call {}: {reason}\n", listed(names, 3))),
        );
    }
    text + &format!("Wrote {} in {}.\n", listed(files, usize::MAX), request.folder.display())
}
