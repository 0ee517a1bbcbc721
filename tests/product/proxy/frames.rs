//! Raw HTTP/2 frames, for what no library would send.

use tokio::io::AsyncReadExt;

use crate::support::*;

pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RESET: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const GOAWAY: u8 = 7;

pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// Reads up to and including the next frame of this kind.
pub async fn skip_through_frame(wire: &mut Wire, kind: u8) {
    loop {
        let mut head = [0; 9];
        within("a frame", wire.0.read_exact(&mut head)).await.unwrap();
        wire.skip(u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize).await;
        if head[3] == kind {
            return;
        }
    }
}
