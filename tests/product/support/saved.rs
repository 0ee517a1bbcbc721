//! Text as people and their tools save it.

use std::io::Write;

/// As Windows PowerShell redirects it.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes.as_ref()).unwrap();
    gzip.finish().unwrap()
}

/// Forms that must all read as the text itself does.
pub fn readable_forms(text: &str) -> [Vec<u8>; 4] {
    [format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), utf16(text), gzipped(text), gzipped(utf16(text))]
}

/// Forms that must be refused, each with a part of the reason.
pub fn unreadable_forms(text: &str) -> [(Vec<u8>, &'static str); 3] {
    let compressed = gzipped(text);
    [
        (zstd::encode_all(text.repeat(2).as_bytes(), 3).unwrap(), "not text"),
        (utf16(text)[2..].into(), "not text"),
        (compressed[..compressed.len() / 2].into(), "gunzip"),
    ]
}
