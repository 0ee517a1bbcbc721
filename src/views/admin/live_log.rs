//! `/api/violations` as server-sent events: the recent records, then each new one.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc};
use tokio::time::{Instant, MissedTickBehavior};

use crate::output::{Filter, Output, Record};

const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub struct LiveLog(mpsc::Receiver<Bytes>);

impl LiveLog {
    pub fn new(output: &Output, filter: Filter) -> Self {
        let (events, receiver) = mpsc::channel(1);
        // Subscribing first loses nothing; a record that is in both is skipped later.
        let live = output.subscribe();
        tokio::spawn(feed(output.recent(), live, filter, events));
        Self(receiver)
    }
}

async fn feed(
    recent: Vec<Arc<Record>>,
    mut live: broadcast::Receiver<Arc<Record>>,
    filter: Filter,
    events: mpsc::Sender<Bytes>,
) -> Option<()> {
    let event = |record: &Record| serde_json::to_string(record).ok().map(|json| format!("data: {json}\n\n"));
    events.send(Bytes::from_static(b": violations\n\n")).await.ok()?;
    for record in recent.iter().filter(|record| filter.admits(record)) {
        events.send(event(record)?.into()).await.ok()?;
    }
    // Records that the filter turns down must not put it off.
    let mut keep_alive = tokio::time::interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
    keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let text = tokio::select! {
            () = events.closed() => return None,
            _ = keep_alive.tick() => ": keep-alive\n\n".to_owned(),
            received = live.recv() => match received {
                Ok(record) if !filter.admits(&record) || recent.iter().any(|sent| Arc::ptr_eq(sent, &record)) => continue,
                Ok(record) => event(&record)?,
                Err(RecvError::Lagged(count)) => format!(": {count} records skipped, as this stream was read too slowly\n\n"),
                Err(RecvError::Closed) => return None,
            },
        };
        events.send(text.into()).await.ok()?;
    }
}

impl Body for LiveLog {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(cx).map(|event| event.map(|event| Ok(Frame::data(event))))
    }
}
