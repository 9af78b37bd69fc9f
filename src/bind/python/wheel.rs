//! Packs the bindings, the library and all that it needs beyond glibc into a wheel.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::{Sources, extension};
use crate::loader::{Loader, Settings};
use crate::ship::Shipment;
use crate::ship::folder::{self, Names};

/// The manylinux policies, each as the minor release of glibc and the newest GCC whose runtime it promises.
const POLICIES: [(u32, u32); 11] =
    [(17, 4), (24, 6), (27, 7), (28, 7), (31, 9), (34, 11), (35, 12), (36, 12), (37, 12), (38, 13), (39, 14)];

/// The oldest policy that the files fit, or plain `linux` if they need a version that we cannot date.
fn platform(shipment: &Shipment) -> String {
    let newest = |is_glibc: bool| {
        let needs = shipment.needs.iter().filter(|it| (it.library == "glibc") == is_glibc);
        let part = |release: &str| release.split('.').nth(usize::from(is_glibc))?.parse::<u32>().ok();
        needs.map(|it| part(it.release.as_deref()?)).try_fold(0, |newest, it| Some(newest.max(it?)))
    };
    let minor = newest(true).zip(newest(false)).and_then(|(glibc, gcc)| {
        let (last, last_gcc) = POLICIES[POLICIES.len() - 1];
        let fitting = POLICIES.iter().find(|policy| policy.0 >= glibc && policy.1 >= gcc);
        fitting.map(|policy| policy.0).or((glibc > last && gcc <= last_gcc).then_some(glibc))
    });
    format!("{}_{}", minor.map_or("linux".into(), |minor| format!("manylinux_2_{minor}")), std::env::consts::ARCH)
}

/// `folder` has the library and the extension. Gives the wheel's name and bytes.
pub fn pack(name: &str, version: &str, sources: &Sources, folder: &Path) -> Result<(String, Vec<u8>)> {
    let (built, copies) = (
        [format!("lib{name}.so"), extension::file_name(name)].map(|it| folder.join(it)),
        folder.join("linklens_wheel"),
    );
    let settings = Settings { library_path: std::env::var_os("LD_LIBRARY_PATH"), ..Settings::default() };
    let copied =
        folder::copy(&built, &Loader::new(settings), &copies, Names::Unique).context("cannot pack the wheel")?;
    let tag = format!("cp310-abi3-{}", platform(&copied.shipment));
    let project = name.to_ascii_lowercase().split('_').filter(|it| !it.is_empty()).collect::<Vec<_>>().join("_");
    let about = format!("{project}-{version}.dist-info");

    let mut files: Vec<(String, Vec<u8>)> = vec![
        (format!("{name}/__init__.py"), sources.module.clone().into()),
        (format!("{name}/__init__.pyi"), sources.stubs.clone().into()),
        (format!("{name}/py.typed"), Vec::new()),
    ];
    for (file, _) in &copied.files {
        files.push((format!("{name}/.libs/{}", file.display()), fs::read(copies.join(file))?));
    }
    let metadata = format!(
        "Metadata-Version: 2.1\nName: {project}\nVersion: {version}\nSummary: The Fortran library {name}\n\
         Requires-Python: >=3.10\nRequires-Dist: numpy\n"
    );
    files.push((format!("{about}/METADATA"), metadata.into()));
    files.push((
        format!("{about}/WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: linklens\nRoot-Is-Purelib: false\nTag: {tag}\n").into(),
    ));
    let row = |(path, bytes): &(String, Vec<u8>)| {
        let hash = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes));
        format!("\"{}\",sha256={hash},{}\n", path.replace('"', "\"\""), bytes.len())
    };
    let record = files.iter().map(row).collect::<String>() + &format!("{about}/RECORD,,\n");
    files.push((format!("{about}/RECORD"), record.into()));

    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        let mode = if bytes.starts_with(b"\x7fELF") { 0o755 } else { 0o644 };
        archive.start_file(path, SimpleFileOptions::default().unix_permissions(mode))?;
        archive.write_all(&bytes)?;
    }
    Ok((format!("{project}-{version}-{tag}.whl"), archive.finish()?.into_inner()))
}
