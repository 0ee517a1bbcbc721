//! usage: bare_hyper LISTEN UPSTREAM   The least that a proxy on hyper can do: the floor under mcp-lookout's cost.

use std::{
    cell::RefCell,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll},
};

use anyhow::{Result, bail};
use hyper::{
    Request, Response,
    body::{Body, Bytes, Frame, Incoming, SizeHint},
    client::conn::http1::{SendRequest, handshake},
    server::conn::http1::Builder,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    task::spawn_local,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Pool {
    upstream: String,
    idle: RefCell<Vec<SendRequest<Incoming>>>,
}

impl Pool {
    async fn checkout(&self) -> Result<SendRequest<Incoming>> {
        while let Some(mut sender) = { self.idle.borrow_mut().pop() } {
            if sender.ready().await.is_ok() {
                return Ok(sender);
            }
        }
        let stream = TcpStream::connect(&self.upstream).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        spawn_local(connection);
        Ok(sender)
    }

    async fn forward(self: Rc<Self>, request: Request<Incoming>) -> Result<Response<Relay>> {
        let mut sender = self.checkout().await?;
        let response = sender.send_request(request).await?;
        Ok(response.map(|body| Relay { body, sender: Some(sender), pool: self }))
    }
}

/// A response's body, which gives its connection back when it is dropped.
struct Relay {
    body: Incoming,
    sender: Option<SendRequest<Incoming>>,
    pool: Rc<Pool>,
}

impl Body for Relay {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.pool.idle.borrow_mut().extend(self.sender.take());
    }
}

fn main() -> Result<()> {
    let [_, listen, upstream] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: bare_hyper LISTEN UPSTREAM")
    };
    tokio::runtime::Builder::new_current_thread().enable_io().build_local(Default::default())?.block_on(async {
        let listener = TcpListener::bind(listen).await?;
        let pool = Rc::new(Pool { upstream: upstream.clone(), idle: RefCell::default() });
        loop {
            let ((stream, _), pool) = (listener.accept().await?, pool.clone());
            stream.set_nodelay(true)?;
            let service = service_fn(move |request| pool.clone().forward(request));
            spawn_local(Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    })
}
