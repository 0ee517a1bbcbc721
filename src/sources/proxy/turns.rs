//! A worker reads all that is ready, and then writes all of it.
//!
//! Writes that follow each other find the kernel's code in the cache and the peer still awake, which saves a
//! quarter of the CPU under load. A write waits only for work that was already due, never for a timer.
//! Only HTTP/1 takes turns: in HTTP/2, one task already writes for many exchanges.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

#[derive(Default)]
struct Turns {
    is_reading: Cell<bool>,
    writers: RefCell<Vec<Waker>>,
    scheduler: Cell<Option<Waker>>,
}

thread_local!(static TURNS: Turns = Turns::default());

/// Ready when it is the turn of writes.
pub fn poll_turn(cx: &Context<'_>) -> Poll<()> {
    TURNS.with(|turns| {
        if !turns.is_reading.get() {
            return Poll::Ready(());
        }
        let mut writers = turns.writers.borrow_mut();
        if !writers.last().is_some_and(|last| last.will_wake(cx.waker())) {
            writers.push(cx.waker().clone());
        }
        if let Some(scheduler) = turns.scheduler.take() {
            scheduler.wake();
        }
        Poll::Pending
    })
}

/// Has the round end soon, though nobody may be waiting to write.
pub fn ask_for_round() {
    let _ = poll_turn(&Context::from_waker(Waker::noop()));
}

/// Alternates this thread's turns for ever. Tasks run in the order in which they were woken.
pub async fn alternate(after_writes: impl Fn()) {
    loop {
        TURNS.with(|turns| turns.is_reading.set(true));
        // Polls the sockets, so that a long download cannot keep other connections from their turn.
        tokio::task::yield_now().await;
        poll_fn(|cx| TURNS.with(|turns| turns.poll_writers_done(cx))).await;
        after_writes();
    }
}

impl Turns {
    fn poll_writers_done(&self, cx: &Context<'_>) -> Poll<()> {
        let mut writers = self.writers.borrow_mut();
        if !self.is_reading.get() {
            return Poll::Ready(());
        }
        if writers.is_empty() {
            self.scheduler.set(Some(cx.waker().clone()));
        } else {
            self.is_reading.set(false);
            writers.drain(..).for_each(Waker::wake);
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use tokio::task::{JoinSet, spawn_local};

    use super::*;

    #[test]
    fn every_ready_task_reads_before_any_writes() {
        let runtime = tokio::runtime::Builder::new_current_thread().build_local(Default::default()).unwrap();
        let steps = Rc::new(RefCell::new(String::new()));
        runtime.block_on(async {
            let noted = steps.clone();
            spawn_local(alternate(move || noted.borrow_mut().push('.')));
            for _ in 0..2 {
                let mut tasks = JoinSet::new();
                for steps in [(); 3].map(|()| steps.clone()) {
                    tasks.spawn_local(async move {
                        steps.borrow_mut().push('r');
                        poll_fn(|cx| poll_turn(cx)).await;
                        steps.borrow_mut().push('w');
                    });
                }
                tasks.join_all().await;
            }
        });
        assert_eq!(*steps.borrow(), "rrrwww.rrrwww.");
    }
}
