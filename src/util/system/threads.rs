//! Spreading work over the cores.

use std::num::NonZero;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// A thread's panic is reported by itself, and no critical section here leaves its data half changed.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on each item, and gives the results in the items' order.
pub fn map_in_parallel<T: Send, R: Send>(
    items: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let queue = Mutex::new(items.enumerate());
    let results = Mutex::new(Vec::new());
    on_threads(threads, &|| {
        let next = || lock(&queue).next();
        while let Some((index, item)) = next() {
            let result = work(item);
            let mut results = lock(&results);
            let length = results.len().max(index + 1);
            results.resize_with(length, || None);
            results[index] = Some(result);
        }
    });
    lock(&results).drain(..).flatten().collect()
}

/// This is not generic, so the code that starts a thread is compiled once.
fn on_threads(threads: usize, work: &(dyn Fn() + Sync)) {
    match threads {
        1 => work(),
        _ => thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work)))),
    }
}
