//! Fits the demo's output to the terminal, where a first-time user reads it whole.

use std::io::{self, Write};

use terminal_size::terminal_size_of;

/// Stdout, whose lines are wrapped if it is a terminal. Each write must be whole lines.
pub struct Screen {
    /// Where a line's continuation starts.
    pub indent: usize,
}

impl Write for Screen {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        let width = terminal_size_of(io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
        io::stdout().write_all(wrap(&String::from_utf8_lossy(lines), width, self.indent).as_bytes())?;
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Breaks only at spaces, so that links stay whole.
fn wrap(text: &str, width: usize, indent: usize) -> String {
    let mut wrapped = String::new();
    for line in text.lines() {
        let mut column = 0;
        for word in line.split_inclusive(' ') {
            let needed = columns(word.trim_end());
            if column > indent && column + needed > width && needed > 0 {
                wrapped.truncate(wrapped.trim_end_matches(' ').len());
                wrapped += &format!("\n{:indent$}", "");
                column = indent;
            }
            wrapped += word;
            column += columns(word);
        }
        wrapped.push('\n');
    }
    wrapped
}

/// Colour codes take no room.
fn columns(text: &str) -> usize {
    anstream::adapter::strip_str(text).flat_map(str::chars).count()
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn lines_break_at_spaces_and_hang() {
        assert_eq!(wrap("fix: one two three\n\nok\n", 12, 5), "fix: one two\n     three\n\nok\n");
        assert_eq!(wrap("\x1b[1mfix:\x1b[0m one two\n", 12, 5), "\x1b[1mfix:\x1b[0m one two\n");
        assert_eq!(wrap("see: https://a.example/long\n", 12, 5), "see: https://a.example/long\n");
    }
}
