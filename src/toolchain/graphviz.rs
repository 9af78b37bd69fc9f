//! Runs Graphviz's `dot`.

use std::fs;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::{as_word, driver, process};

pub fn is_installed() -> bool {
    driver::is_installed(b"dot")
}

/// Lays a graph out, and gives the picture in a format such as `svg`.
pub fn render(graph: &[u8], format: &str) -> Result<Vec<u8>> {
    let folder = process::temporary_folder().context("cannot make a scratch folder")?;
    let file = folder.path().join("graph.dot");
    fs::write(&file, graph).context("cannot write to the scratch folder")?;
    let words = ["dot".into(), format!("-T{format}").into(), as_word(&file)];
    let done = process::work(&words, folder.path()).context("cannot run dot")?;
    ensure!(done.status.success(), "dot failed: {}", done.stderr.trim().as_bstr());
    Ok(done.stdout)
}
