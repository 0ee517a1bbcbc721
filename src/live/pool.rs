//! Threads for large messages. The budget bounds what waits for them.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex};

use super::STACK_BYTES;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    running: usize,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_job: Condvar,
    is_idle: Condvar,
}

/// Its threads last as long as the process.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

impl Pool {
    pub fn start(threads: usize) -> std::io::Result<Self> {
        let pool = Self(Arc::default());
        for _ in 0..threads {
            let pool = pool.clone();
            std::thread::Builder::new().name("audit".into()).stack_size(STACK_BYTES).spawn(move || pool.work())?;
        }
        Ok(pool)
    }

    fn work(&self) {
        // On a shared core, parsing 10 MB would keep a worker waiting for milliseconds. Only Linux does this by thread.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
        let mut queue = self.0.queue.lock();
        loop {
            let Some(job) = queue.jobs.pop_front() else {
                self.0.is_idle.notify_all();
                self.0.has_job.wait(&mut queue);
                continue;
            };
            queue.running += 1;
            parking_lot::MutexGuard::unlocked(&mut queue, job);
            queue.running -= 1;
        }
    }

    pub(super) fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.0.queue.lock().jobs.push_back(Box::new(job));
        self.0.has_job.notify_one();
    }

    /// Waits until all deferred work is done.
    pub fn drain(&self, patience: Duration) {
        self.0.is_idle.wait_while_for(&mut self.0.queue.lock(), |queue| queue.running + queue.jobs.len() > 0, patience);
    }
}
