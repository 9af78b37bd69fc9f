//! Runs jobs on every core and hands on their results in order, holding only a few at a time.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How far each thread may run ahead of the result that is due.
const LEAD: usize = 8;

struct Queue<Done, Deliver> {
    due: usize,
    waiting: BTreeMap<usize, Done>,
    /// Taken by the thread that is delivering, so that the others need not wait for a slow reader.
    deliver: Option<Deliver>,
    error: Option<io::Error>,
    has_stopped: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls a function when it goes out of scope, even by a panic.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0()
    }
}

/// Each job needs what the last one has freed, and the kernel would take that back and clear it again.
fn keep_freed_memory() {
    const MOST: i32 = 16 << 20;
    // SAFETY: these only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, MOST);
        libc::mallopt(libc::M_TRIM_THRESHOLD, MOST);
    }
}

/// Stops at the first result that cannot be delivered. One job alone, if `jobs` says so, starts no thread.
pub fn run<Job: Send, Done: Send>(
    jobs: impl Iterator<Item = Job> + Send,
    work: impl Fn(Job) -> Done + Sync,
    deliver: impl FnMut(Done) -> io::Result<()> + Send,
) -> io::Result<()> {
    let is_alone = jobs.size_hint().1.is_some_and(|most| most < 2);
    let threads = if is_alone { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) };
    keep_freed_memory();
    let jobs = Mutex::new(jobs.fuse().enumerate());
    let (waiting, deliver) = (BTreeMap::new(), Some(deliver));
    let queue = Mutex::new(Queue { due: 0, waiting, deliver, error: None, has_stopped: false });
    let moved_on = Condvar::new();
    let worker = || {
        let _wake_others = Finally(|| {
            lock(&queue).has_stopped |= std::thread::panicking();
            moved_on.notify_all();
        });
        loop {
            let Some((number, job)) = lock(&jobs).next() else { return };
            let done = work(job);
            let mut state = lock(&queue);
            state.waiting.insert(number, done);
            if let Some(mut deliver) = state.deliver.take() {
                while let due = state.due
                    && let Some(done) = state.waiting.remove(&due)
                {
                    drop(state);
                    let outcome = deliver(done);
                    state = lock(&queue);
                    if let Err(error) = outcome {
                        (state.error, state.has_stopped) = (Some(error), true);
                        return;
                    }
                    state.due += 1;
                    moved_on.notify_all();
                }
                state.deliver = Some(deliver);
            }
            let state = moved_on.wait_while(state, |state| !state.has_stopped && number >= state.due + LEAD * threads);
            if state.unwrap_or_else(PoisonError::into_inner).has_stopped {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        // Where no more threads are allowed, fewer do the work.
        (1..threads).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, worker));
        worker();
    });
    lock(&queue).error.take().map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_order_of_uneven_jobs() {
        let mut seen = Vec::new();
        let work = |job: u64| {
            std::thread::sleep(std::time::Duration::from_millis(if job.is_multiple_of(100) { 5 } else { 0 }));
            job
        };
        run(0..1000, work, |job| {
            seen.push(job);
            Ok(())
        })
        .unwrap();
        assert_eq!(seen, Vec::from_iter(0..1000));
    }

    #[test]
    fn endless_jobs_stop_when_the_reader_leaves() {
        let deliver = |job| if job < 50 { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) };
        assert_eq!(run(0.., |job: u64| job, deliver).unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }
}
