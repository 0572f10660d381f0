//! A lock that workers take in turn, each for the length of a batch.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::lock;

/// Longer than a usual turn. Sleeping and being woken costs about as much as one.
const PATIENCE: Duration = Duration::from_micros(300);
/// Each try takes the lock's cache line from its holder.
const PAUSES_BETWEEN_TRIES: usize = 32;

/// Lets the next worker in line wait without sleeping. Any others sleep, and leave their CPUs free.
#[derive(Default)]
pub(super) struct Handover {
    has_waiter: AtomicBool,
}

impl Handover {
    pub fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> MutexGuard<'a, T> {
        let awake = || {
            if self.has_waiter.swap(true, Relaxed) {
                return None;
            }
            let (start, mut guard) = (Instant::now(), None);
            while guard.is_none() && start.elapsed() < PATIENCE {
                (0..PAUSES_BETWEEN_TRIES).for_each(|_| std::hint::spin_loop());
                guard = mutex.try_lock().ok();
            }
            self.has_waiter.store(false, Relaxed);
            guard
        };
        (mutex.try_lock().ok().or_else(awake)).unwrap_or_else(|| lock(mutex))
    }
}
