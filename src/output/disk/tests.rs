use std::time::SystemTime;

use super::*;
use crate::{
    audit::{Capture, Settings},
    output::{Filter, Order, Policy, Query, RecordedCall},
    testing::scenario::*,
};

const PATIENCE: Duration = Duration::from_secs(90);
const MAX_BYTES: u64 = 8 << 20;

fn player(path: &std::path::Path, max_age: Duration) -> Player {
    let folder = Folder::claim(&FolderOptions { path: path.into(), max_bytes: MAX_BYTES, max_age }).unwrap();
    let policy = Policy { window: PATIENCE, repeat_interval: PATIENCE, rules: Default::default(), silences: [].into() };
    let settings = Settings { capture: Capture::All, ..Settings::default() };
    let mut player = Player::recording(settings, policy, record_options(1 << 20, Some(folder)));
    player.now = SystemTime::now().into();
    player
}

fn close() -> Step {
    act(|player| player.output.close(player.now, PATIENCE))
}

fn stored(path: &std::path::Path, filter: Filter) -> Vec<RecordedCall> {
    let query = Query { filter, order: Order::OldestFirst, cursor: None, limit: 10_000, is_full: true };
    Reader::open(path).unwrap().page(&query).unwrap().calls
}

#[test]
fn the_folder_stays_within_its_size_and_successes_give_way_first() {
    let folder = tempfile::tempdir().unwrap();
    let mut player = player(folder.path(), PATIENCE * 1000);
    let long = result(with(text(&"= ".repeat(15_000)), json!({"resultType": "complete"})));
    let successes = times(40, |_| steps![times(10, |n| call_with(json!({"query": n})).gets(long.clone())), close()]);
    player.play(&Step::Many(steps![call().gets(failed("No match")), successes, close()]));

    let files = std::fs::read_dir(folder.path()).unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() <= MAX_BYTES);
    let kept = stored(folder.path(), Filter::default());
    assert!((80..200).contains(&kept.len()), "{}", kept.len());
    assert_eq!(kept[0].summary.error.as_deref(), Some("No match"));
}

#[test]
fn what_is_too_old_goes_with_all_that_belongs_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut player = player(folder.path(), PATIENCE * 1000);
    player.play(&Step::Many(steps![listing(&[search()]), call().gets(failed("")), close()]));
    let mut database = rusqlite::Connection::open(folder.path().join(FILE)).unwrap();
    let counts = |database: &rusqlite::Connection| {
        let count =
            |table| database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0));
        ["calls", "details", "kinds", "violations", "lists", "holders"].map(|table| count(table).unwrap())
    };
    prune::expire(&mut database, player.now, PATIENCE).unwrap();
    assert_eq!(counts(&database), [2, 2, 2, 1, 1, 1]);
    prune::expire(&mut database, player.now + 2 * PATIENCE, PATIENCE).unwrap();
    assert_eq!(counts(&database), [0; 6]);
}

#[test]
fn a_search_goes_on_past_rows_that_only_look_alike() {
    let folder = tempfile::tempdir().unwrap();
    let mut player = player(folder.path(), PATIENCE * 1000);
    let alike = times(5, |_| {
        steps![times(50, |n| call_with(json!({"query": format!("bookcase {n}")})).gets(found())), close()]
    });
    player.play(&Step::Many(steps![alike, call_with(json!({"query": "Bookcase É"})).gets(found()), close()]));
    let filter = Filter { text: Some("bookcase é".into()), ..Filter::default() };
    let query = Query { filter, order: Order::OldestFirst, cursor: None, limit: 1, is_full: false };
    assert_eq!(Reader::open(folder.path()).unwrap().page(&query).unwrap().calls.len(), 1);
}
