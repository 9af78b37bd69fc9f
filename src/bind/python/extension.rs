//! Compiles the extension. It uses only the stable ABI, so the headers of any Python from 3.10 on will do.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};

use crate::bind::compiler::run_in;
use crate::toolchain::{as_path, as_word, joined, process};

pub const NEEDS: &str = "Python needs a C compiler and the headers of Python 3.10 or later: \
                         install python3-dev (Debian, Ubuntu) or python3-devel (Fedora, SUSE)";

pub fn source_name(library: &str) -> String {
    format!("{library}_python.c")
}

pub fn file_name(library: &str) -> String {
    format!("_{library}.abi3.so")
}

fn variable(name: &str) -> Vec<BString> {
    std::env::var(name)
        .ok()
        .and_then(|text| shlex::split(&text))
        .unwrap_or_default()
        .into_iter()
        .map(Into::into)
        .collect()
}

/// Those of `$PYTHON` if that is set. Otherwise the system's, or those of the Python on the path.
pub fn headers() -> Option<PathBuf> {
    let is_usable = |folder: &PathBuf| {
        let minor = folder.file_name().and_then(|name| name.to_str()?.strip_prefix("python3.")?.parse::<u32>().ok());
        minor.is_some_and(|minor| minor >= 10) && folder.join("Python.h").is_file()
    };
    let of = |python: Vec<BString>| {
        let question = ["-c", "import sysconfig; print(sysconfig.get_path('include'))"].map(BString::from);
        Some(as_path(process::ask(&[&python[..], &question].concat()).ok()?.stdout.trim()).to_owned()).filter(is_usable)
    };
    let named = variable("PYTHON");
    if !named.is_empty() {
        return of(named);
    }
    let installed = fs::read_dir("/usr/include").into_iter().flatten().flatten().map(|entry| entry.path());
    installed.filter(is_usable).min().or_else(|| of(vec!["python3".into()]))
}

/// It obeys `$CC` and `$CFLAGS`.
pub fn command(headers: &Path, source: BString, output: BString) -> Vec<BString> {
    let compiler = Some(variable("CC")).filter(|words| !words.is_empty()).unwrap_or(vec!["cc".into()]);
    let own = ["-O2", "-fPIC", "-shared", "-pthread"].map(BString::from);
    let files = [joined(&[b"-I", &as_word(headers)]), source, "-ldl".into(), "-o".into(), output];
    [&compiler[..], &own, &variable("CFLAGS"), &files].concat()
}

/// Leaves the extension in `folder`, and gives its bytes. `None` if this machine lacks what [`NEEDS`] names.
pub fn build(library: &str, source: &str, folder: &Path) -> Result<Option<Vec<u8>>> {
    let (input, output) = (source_name(library), file_name(library));
    let words = headers().map(|headers| command(&headers, input.as_str().into(), output.as_str().into()));
    let Some(words) = words.filter(|words| which::which(as_path(&words[0])).is_ok()) else { return Ok(None) };
    fs::write(folder.join(&input), source)?;
    run_in(folder, &words).with_context(|| format!("cannot compile {output}"))?;
    Ok(Some(fs::read(folder.join(output))?))
}
