//! Names the step in hand on a terminal once it turns out slow, and times every step.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

const PATIENCE: Duration = Duration::from_millis(700);

struct Timing {
    step: &'static str,
    count: u32,
    total: Duration,
}

static TIMINGS: Mutex<Vec<Timing>> = Mutex::new(Vec::new());

static IS_HUSHED: AtomicBool = AtomicBool::new(false);

/// For a process that shares the terminal with others.
pub fn hush() {
    IS_HUSHED.store(true, Ordering::Relaxed);
}

pub fn step<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let is_shown = !IS_HUSHED.load(Ordering::Relaxed) && std::io::IsTerminal::is_terminal(&std::io::stderr());
    timed(name, || if is_shown { with_spinner(name, work) } else { work() })
}

/// A step that has the terminal to itself.
pub fn timed<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    let mut timings = TIMINGS.lock().unwrap_or_else(PoisonError::into_inner);
    match timings.iter_mut().find(|timing| timing.step == name) {
        Some(timing) => (timing.count, timing.total) = (timing.count + 1, timing.total + start.elapsed()),
        None => timings.push(Timing { step: name, count: 1, total: start.elapsed() }),
    }
    result
}

fn with_spinner<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        scope.spawn(move || {
            if finished.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                let spinner = ProgressBar::new_spinner().with_message(format!("linklens: {name}"));
                spinner.enable_steady_tick(Duration::from_millis(100));
                _ = finished.recv();
                spinner.finish_and_clear();
            }
        });
        work()
    })
}

/// A line for each step of this process, and one for its peak memory.
pub fn timings() -> String {
    let line = |it: &Timing| format!("timing: {:>9.1} ms {:>3}x {}\n", it.total.as_secs_f64() * 1e3, it.count, it.step);
    let steps: String = TIMINGS.lock().unwrap_or_else(PoisonError::into_inner).iter().map(line).collect();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    steps + &peak.map(|peak| format!("peak memory, without the tools: {}\n", peak.trim())).unwrap_or_default()
}
