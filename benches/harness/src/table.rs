//! Markdown tables, printed a row at a time.

pub fn head(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {label} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

pub fn micros(value: f64) -> String {
    format!("{value:.1} µs")
}

pub fn ratio(value: f64, base: f64) -> String {
    format!("{:.2}×", value / base)
}
