//! Holds the source to the table of folders in docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// From the top of the table to its bottom.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap().captures_iter(&page).map(|row| row[1].to_owned()).collect()
}

/// Tests may use any folder, so they are left out.
fn product_files(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return Vec::new();
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| product_files(&entry.unwrap().path())).collect();
    }
    if path.extension().is_some_and(|extension| extension == "rs") { vec![path.to_owned()] } else { Vec::new() }
}

/// The folders in `crate::a::b` and in `crate::{a::b, c::{d, e}}`.
fn used_folders(source: &str) -> Vec<String> {
    let name_at = |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric()).collect::<String>();
    let mut folders = Vec::new();
    for path in source.split("crate::").skip(1) {
        folders.push(name_at(path));
        let mut depth = 0;
        for (at, character) in path.char_indices() {
            match character {
                '{' => depth += 1,
                '}' => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            }
            if depth == 1 && matches!(character, '{' | ',') {
                folders.push(name_at(&path[at + 1..]));
            }
        }
    }
    folders.retain(|name| !name.is_empty());
    folders
}

#[test]
fn grouped_imports_are_read() {
    assert_eq!(used_folders("use crate::{a::b, c::{d, e},\n};\nuse crate::f::{g, h};"), ["a", "c", "f"]);
}

#[test]
fn the_table_lists_every_folder() {
    let entries = fs::read_dir(root().join("src")).unwrap();
    let mut found: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    let mut listed = layers();
    listed.extend(["testing", "lib.rs", "main.rs"].map(String::from));
    found.sort();
    listed.sort();
    assert_eq!(found, listed);
}

#[test]
fn a_folder_uses_only_those_below_it() {
    let layers = layers();
    for (level, layer) in layers.iter().enumerate() {
        for file in product_files(&root().join("src").join(layer)) {
            let source = fs::read_to_string(&file).unwrap();
            // The compiler keeps `testing` out of the product, so a file that uses it from the top is a test.
            let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let used = used_folders(product);
            if used.iter().any(|folder| folder == "testing") {
                continue;
            }
            for folder in used {
                assert!(layers[level..].contains(&folder), "{} uses {folder}", file.display());
            }
        }
    }
}
