//! A thread that takes items in batches from a bounded queue. Whoever adds an item never waits for it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

/// How many quarters of the queue an item may fill, so that the lesser ones are refused first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Spare = 1,
    Low,
    Normal,
    High,
}

struct Queue<T> {
    items: Vec<T>,
    bytes: usize,
    flushes_asked: u64,
    flushes_done: u64,
    is_closed: bool,
}

struct Shared<T> {
    queue: Mutex<Queue<T>>,
    capacity: usize,
    has_work: Condvar,
    has_flushed: Condvar,
}

/// Dropping it lets the thread finish the queue and end. Nobody waits for that, since its disk or peer may hang.
pub struct Worker<T>(Arc<Shared<T>>);

impl<T: Send + 'static> Worker<T> {
    /// `job` runs at each `interval`, with or without items, and sooner when a quarter of `capacity` bytes is queued.
    pub fn start(
        name: &str,
        capacity: usize,
        interval: Duration,
        job: impl FnMut(&mut Vec<T>) + Send + 'static,
    ) -> std::io::Result<Self> {
        let queue = Queue { items: Vec::new(), bytes: 0, flushes_asked: 0, flushes_done: 0, is_closed: false };
        let shared =
            Arc::new(Shared { queue: queue.into(), capacity, has_work: Condvar::new(), has_flushed: Condvar::new() });
        let own = shared.clone();
        std::thread::Builder::new().name(name.into()).spawn(move || own.run(interval, job))?;
        Ok(Self(shared))
    }

    pub fn has_room(&self, priority: Priority) -> bool {
        self.0.queue.lock().bytes < self.0.limit(priority)
    }

    /// Returns false if the item was dropped. The last one that is let in may reach beyond the limit.
    #[must_use]
    pub fn push(&self, item: T, bytes: usize, priority: Priority) -> bool {
        let mut queue = self.0.queue.lock();
        if queue.bytes >= self.0.limit(priority) {
            return false;
        }
        queue.items.push(item);
        queue.bytes += bytes + size_of::<T>();
        if queue.bytes >= self.0.limit(Priority::Spare) {
            self.0.has_work.notify_one();
        }
        true
    }

    /// Waits, for at most `patience`, until what was pushed so far has been dealt with.
    pub fn flush(&self, patience: Duration) {
        let mut queue = self.0.queue.lock();
        queue.flushes_asked += 1;
        let asked = queue.flushes_asked;
        self.0.has_work.notify_one();
        self.0.has_flushed.wait_while_for(&mut queue, |queue| queue.flushes_done < asked, patience);
    }
}

impl<T> Shared<T> {
    fn limit(&self, priority: Priority) -> usize {
        self.capacity / 4 * priority as usize
    }

    fn run(&self, interval: Duration, mut job: impl FnMut(&mut Vec<T>)) {
        let can_wait = |queue: &mut Queue<T>| {
            queue.flushes_asked == queue.flushes_done && !queue.is_closed && queue.bytes < self.limit(Priority::Spare)
        };
        let mut batch = Vec::new();
        loop {
            let mut queue = self.queue.lock();
            self.has_work.wait_while_for(&mut queue, can_wait, interval);
            std::mem::swap(&mut batch, &mut queue.items);
            queue.bytes = 0;
            let (asked, is_closed) = (queue.flushes_asked, queue.is_closed);
            drop(queue);

            // A fault of ours costs one batch, and the panic hook has reported it.
            let _ = catch_unwind(AssertUnwindSafe(|| job(&mut batch)));
            batch.clear();
            self.queue.lock().flushes_done = asked;
            self.has_flushed.notify_all();
            if is_closed {
                return;
            }
        }
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.0.queue.lock().is_closed = true;
        self.0.has_work.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_stuck_job_costs_the_lesser_items_first_and_none_that_was_let_in() {
        let ((begun, has_begun), (release, is_released)) = (mpsc::channel(), mpsc::channel::<()>());
        let taken = Arc::new(Mutex::new(Vec::new()));
        let seen = taken.clone();
        let job = move |batch: &mut Vec<u8>| {
            let _ = begun.send(());
            let _ = is_released.recv();
            seen.lock().append(batch);
        };
        let worker = Worker::start("test", 400, Duration::ZERO, job).unwrap();
        has_begun.recv().unwrap();
        let priorities = [Priority::Low, Priority::Low, Priority::Low, Priority::High, Priority::High, Priority::High];
        let accepted = Vec::from_iter((0..).zip(priorities).map(|(item, priority)| worker.push(item, 99, priority)));
        assert_eq!(accepted, [true, true, false, true, true, false]);
        drop(release);
        worker.flush(Duration::from_secs(90));
        assert_eq!(*taken.lock(), [0, 1, 3, 4]);
    }
}
