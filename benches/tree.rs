//! `cargo bench --bench tree`: `linklens tree` against the GCC that made its input.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const LINKLENS: &str = env!("CARGO_BIN_EXE_linklens");
const RUNS: usize = 11;
const FORMATS: [&str; 6] = ["text", "dot", "json", "svg", "png", "html"];

struct Cost {
    seconds: f64,
    peak_bytes: u64,
}

fn run_once(folder: &Path, program: &str, arguments: &str) -> Cost {
    let start = Instant::now();
    #[expect(clippy::zombie_processes, reason = "`wait4` reaps it, and gives its peak memory")]
    let child =
        Command::new(program).args(arguments.split(' ')).current_dir(folder).stdout(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{program} {arguments}");
    Cost { seconds: start.elapsed().as_secs_f64(), peak_bytes: usage.ru_maxrss as u64 * 1024 }
}

/// Runs the two by turns, so that a busy machine slows both, and prints the medians.
fn compare(folder: &Path, ours: &str, (compiler, flags): (&str, &str)) {
    let pairs =
        (0..RUNS).map(|_| (run_once(folder, LINKLENS, &format!("tree {ours}")), run_once(folder, compiler, flags)));
    let [our_cost, their_cost] = <[Vec<Cost>; 2]>::from(pairs.unzip()).map(|mut costs| {
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        costs.swap_remove(RUNS / 2)
    });
    let size = fs::metadata(folder.join(ours.split(' ').next().unwrap())).unwrap().len();
    println!(
        "{ours:<28} {:>6.1} ms, {:.3} of {compiler}'s {:>4.0} ms; {:>5.1} MB, {:.1} times the dump's {:.1} MB",
        our_cost.seconds * 1e3,
        our_cost.seconds / their_cost.seconds,
        their_cost.seconds * 1e3,
        our_cost.peak_bytes as f64 / 1e6,
        our_cost.peak_bytes as f64 / size as f64,
        size as f64 / 1e6
    );
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();

    let source = "#include <iostream>\n#include <vector>\n\
        int main() { std::vector<int> v{1, 2}; for (int x : v) std::cout << x << '\\n'; }\n";
    fs::write(folder.join("big.cc"), source).unwrap();
    let dumping = ("g++", "-c big.cc -fdump-tree-original-raw=big.raw");
    run_once(folder, dumping.0, dumping.1);
    for arguments in ["--list", "--format text", "--format json", "--format html"] {
        compare(folder, &format!("big.raw {arguments}"), dumping);
    }
    // Copied in pieces, since a child's peak memory starts from its parent's.
    let mut tenfold = fs::File::create(folder.join("tenfold.raw")).unwrap();
    for _ in 0..10 {
        std::io::copy(&mut fs::File::open(folder.join("big.raw")).unwrap(), &mut tenfold).unwrap();
    }
    compare(folder, "tenfold.raw --list", dumping);

    let statements: String = (0..197).map(|n| format!("if (a > {n}) b += g(a * {}, b);\n", n + 2)).collect();
    fs::write(folder.join("long.c"), format!("int g(int, int);\nint f(int a, int b) {{\n{statements}return b;\n}}\n"))
        .unwrap();
    run_once(folder, "gcc", "-c long.c -fdump-tree-original-raw=long.raw");
    let nodes =
        fs::read_to_string(folder.join("long.raw")).unwrap().lines().filter(|line| line.starts_with('@')).count();
    println!("\none function of {nodes} nodes, against a compile with no dump:");
    for format in FORMATS {
        compare(folder, &format!("long.raw --format {format}"), ("gcc", "-c long.c"));
    }
}
