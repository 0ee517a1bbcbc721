//! A worker reads all that is ready, and then writes all of it.
//!
//! Writes that follow each other find the kernel's code in the cache and the peer still awake, which saves a
//! quarter of the CPU under load. A write waits only for work that was already due, never for a timer.
//! Only HTTP/1 takes turns: in HTTP/2, one task already writes for many exchanges.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

#[derive(Default)]
struct Turns {
    is_reading: Cell<bool>,
    /// Rises each time that the writers are woken.
    round: Cell<u64>,
    /// The reading is to end when all that is ready has been read.
    is_end_wanted: Cell<bool>,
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
        if !turns.is_last_writer(cx) {
            turns.writers.borrow_mut().push(cx.waker().clone());
        }
        turns.ask_for_end();
        Poll::Pending
    })
}

/// Has the round end soon, though nobody may be waiting to write.
pub fn ask_for_round() {
    TURNS.with(|turns| {
        if turns.is_reading.get() {
            turns.ask_for_end();
        }
    });
}

/// Leaves a task alone from the moment that it waits for its turn until that has come.
///
/// The two ends of a body wake each other, and here they are in one task. Polling it then would only find it waiting.
pub async fn rest_until_turn<F: Future>(mut task: Pin<&mut F>) -> F::Output {
    let mut waiting_in = None;
    poll_fn(|cx| {
        if waiting_in == Some(TURNS.with(|turns| turns.round.get())) {
            return Poll::Pending;
        }
        let outcome = task.as_mut().poll(cx);
        waiting_in = TURNS.with(|turns| turns.is_last_writer(cx).then(|| turns.round.get()));
        outcome
    })
    .await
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
    fn is_last_writer(&self, cx: &Context<'_>) -> bool {
        self.writers.borrow().last().is_some_and(|last| last.will_wake(cx.waker()))
    }

    fn ask_for_end(&self) {
        self.is_end_wanted.set(true);
        if let Some(scheduler) = self.scheduler.take() {
            scheduler.wake();
        }
    }

    fn poll_writers_done(&self, cx: &Context<'_>) -> Poll<()> {
        if !self.is_reading.get() {
            return Poll::Ready(());
        }
        if self.is_end_wanted.take() {
            self.is_reading.set(false);
            self.round.update(|round| round + 1);
            self.writers.borrow_mut().drain(..).for_each(Waker::wake);
            cx.waker().wake_by_ref();
        } else {
            self.scheduler.set(Some(cx.waker().clone()));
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

    #[test]
    fn a_task_that_wakes_itself_is_not_polled_until_its_turn() {
        let runtime = tokio::runtime::Builder::new_current_thread().build_local(Default::default()).unwrap();
        let polls = runtime.block_on(async {
            spawn_local(alternate(|| {}));
            let writing = spawn_local(async {
                let mut polls = 0;
                let restless = poll_fn(|cx| {
                    polls += 1;
                    cx.waker().wake_by_ref();
                    poll_turn(cx)
                });
                rest_until_turn(std::pin::pin!(restless)).await;
                polls
            });
            writing.await.unwrap()
        });
        assert_eq!(polls, 2);
    }
}
