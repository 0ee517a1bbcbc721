//! One blocking HTTP/1.1 connection, for what wrk cannot do: set-up, fixed rates and silent streams.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use anyhow::{Result, ensure};
use memchr::memmem;

/// A message's head in lower case, and as much of its body as has come.
pub fn split_head(message: &[u8]) -> Option<(String, &[u8])> {
    let (head, body) = message.split_at(memmem::find(message, b"\r\n\r\n")? + 4);
    Some((str::from_utf8(head).ok()?.to_ascii_lowercase(), body))
}

pub fn number_after(text: &str, label: &str) -> Option<usize> {
    text.split_once(label)?.1.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

pub struct Client(TcpStream);

impl Client {
    pub fn connect(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        Ok(Self(stream))
    }

    /// Sends a request whose response has a length, and gives that response.
    pub fn exchange(&mut self, request: &str) -> Result<Vec<u8>> {
        self.send(request)?;
        self.receive()
    }

    pub fn send(&mut self, request: &str) -> Result<()> {
        Ok(self.0.write_all(request.as_bytes())?)
    }

    pub fn receive(&mut self) -> Result<Vec<u8>> {
        let is_whole = |(head, body): (String, &[u8])| Some(body.len()) == number_after(&head, "content-length: ");
        let response = self.read_until(|read| split_head(read).is_some_and(is_whole))?;
        ensure!(response.starts_with(b"HTTP/1.1 200"), "refused: {}", String::from_utf8_lossy(&response));
        Ok(response)
    }

    /// Sends a request for a stream, and waits for the first event.
    pub fn open_stream(&mut self, request: &str) -> Result<()> {
        self.send(request)?;
        self.await_event()
    }

    pub fn await_event(&mut self) -> Result<()> {
        self.read_until(|read| memmem::find(read, b"\n\n").is_some()).map(drop)
    }

    fn read_until(&mut self, is_enough: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        let (mut read, mut buffer) = (Vec::new(), [0; 16 << 10]);
        while !is_enough(&read) {
            let count = self.0.read(&mut buffer)?;
            ensure!(count > 0, "the connection closed after: {}", String::from_utf8_lossy(&read));
            read.extend_from_slice(&buffer[..count]);
        }
        Ok(read)
    }
}
