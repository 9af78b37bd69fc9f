//! Names the step in hand on a terminal once it turns out slow, and times every step.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

const PATIENCE: Duration = Duration::from_millis(700);

#[derive(Clone)]
pub struct Timing {
    pub step: &'static str,
    pub count: u32,
    pub total: Duration,
}

static TIMINGS: Mutex<Vec<Timing>> = Mutex::new(Vec::new());

pub fn step<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = if std::io::IsTerminal::is_terminal(&std::io::stderr()) { with_spinner(name, work) } else { work() };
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

pub fn timings() -> Vec<Timing> {
    TIMINGS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}
