//! False alarms and delays on seeded traffic. docs/tool-health.md gives the figures that `--nocapture` prints.

use std::time::Duration;

use super::{Cause, Sample, ToolFailure, ToolHealth, Trend};
use crate::audit::{Key, Time};

const NO_MATCH: &str = "No course matches";
const REFUSED: &str = "The backend refused the request";
const LOCKED: &str = "This seat is taken";
const CRASH: &str = "'warehouse_id'";

/// One tool, called once a second with arguments that never repeat.
struct Tool {
    health: ToolHealth,
    seed: u64,
    calls: u64,
    /// Reading a text is slow in a debug build, and is tested elsewhere.
    causes: Vec<(&'static str, Cause)>,
}

/// Makes one call, and tells whether it drew a finding. It is given the call's number.
type Traffic<'a> = &'a dyn Fn(&mut Tool, u32) -> bool;

impl Tool {
    fn new(seed: u64) -> Self {
        let causes = [NO_MATCH, REFUSED, LOCKED, CRASH].map(|text| (text, Cause::of(text))).into();
        Self { health: ToolHealth::default(), seed, calls: 0, causes }
    }

    /// Uniform between 0 and 1, by SplitMix64.
    fn random(&mut self) -> f64 {
        self.seed = self.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.seed ^ (self.seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn sample(&mut self, sample: Sample) -> bool {
        self.calls += 1;
        let (_, assessment) = self.health.note(sample, Time::default() + Duration::from_secs(self.calls));
        matches!(assessment.failures, Trend::Worse(_)) || matches!(assessment.latency, Trend::Worse(_))
    }

    /// It fails with each text at its rate.
    fn fails(&mut self, rates: &[(&'static str, f64)]) -> bool {
        let (series, mut draw) = (Key::default().with(self.calls), self.random());
        for &(text, rate) in rates {
            draw -= rate;
            if draw < 0.0 {
                let cause = self.causes.iter().find(|(known, _)| *known == text).unwrap().1;
                let (text, pattern) = (text.into(), text.into());
                let failure = ToolFailure { text, pattern, cause, is_own: true, is_breakdown: false, series };
                return self.sample(Sample::Failed(failure.into()));
            }
        }
        self.sample(Sample::Worked { took: None, call: series })
    }

    /// Its time is log-normal. With a `spread` of 1, one call in twenty takes five times the median.
    fn takes(&mut self, median_ms: f64, spread: f64) -> bool {
        let normal = (-2.0 * (1.0 - self.random()).ln()).sqrt() * (std::f64::consts::TAU * self.random()).cos();
        let took = Duration::from_secs_f64(median_ms * (spread * normal).exp() / 1000.0);
        self.sample(Sample::Worked { took: Some(took), call: Key::default() })
    }

    fn findings(&mut self, calls: u32, traffic: Traffic) -> usize {
        (0..calls).filter(|call| traffic(self, *call)).count()
    }
}

/// How many of `tools` draw any finding in 5,000 calls each.
fn false_alarms(name: &str, tools: u64, traffic: Traffic) -> usize {
    let alarmed = (0..tools).filter(|seed| Tool::new(*seed << 32).findings(5000, traffic) > 0).count();
    println!("{name}: {alarmed} of {tools} tools");
    alarmed
}

/// The calls from the start of a fault to its first finding, in the median and the 95th of 100 tools.
fn delays(name: &str, healthy_calls: u32, healthy: Traffic, faulty: Traffic) -> (u32, u32) {
    let delay = |seed: u64| {
        let mut tool = Tool::new(seed << 32);
        tool.findings(healthy_calls, healthy);
        (1..=5000).find(|call| faulty(&mut tool, *call)).unwrap_or(u32::MAX)
    };
    let mut delays: Vec<_> = (0..100).map(delay).collect();
    delays.sort_unstable();
    println!("{name}: {} calls, and {} for the 95th", delays[49], delays[94]);
    (delays[49], delays[94])
}

fn assert_within(delays: (u32, u32), most: (u32, u32)) {
    assert!(delays.0 <= most.0 && delays.1 <= most.1, "{delays:?} is beyond {most:?}");
}

#[test]
fn a_steady_rate_of_failures_is_healthy() {
    for text in [NO_MATCH, LOCKED] {
        let alarms = [0.01, 0.05, 0.25, 0.5, 0.9]
            .map(|rate| false_alarms(&format!("{text} at {rate}"), 20, &|tool, _| tool.fails(&[(text, rate)])));
        assert!(alarms.iter().sum::<usize>() <= 1, "{alarms:?}");
    }
    let mixed = [(NO_MATCH, 0.1), (LOCKED, 0.05), (CRASH, 0.005)];
    assert!(false_alarms("three texts", 20, &|tool, _| tool.fails(&mixed)) <= 1);
}

#[test]
fn steady_times_are_healthy_whatever_their_shape() {
    let bimodal = |tool: &mut Tool, _| {
        let median = if tool.random() < 0.2 { 2000.0 } else { 20.0 };
        tool.takes(median, 0.3)
    };
    let in_runs = |tool: &mut Tool, call| tool.takes(if call % 60 < 15 { 2000.0 } else { 20.0 }, 0.3);
    assert_eq!(false_alarms("narrow", 20, &|tool, _| tool.takes(300.0, 0.2)), 0);
    assert_eq!(false_alarms("wide", 20, &|tool, _| tool.takes(200.0, 1.5)), 0);
    assert_eq!(false_alarms("bimodal", 20, &bimodal), 0);
    assert_eq!(false_alarms("bimodal, in runs", 20, &in_runs), 0);
    assert_eq!(false_alarms("1 ms to 10", 20, &|tool, call| tool.takes(if call < 200 { 1.0 } else { 10.0 }, 0.3)), 0);
}

#[test]
fn more_failures_are_found_within_dozens_of_calls() {
    let sound: Traffic = &|tool, _| tool.fails(&[]);
    let says_no: Traffic = &|tool, _| tool.fails(&[(NO_MATCH, 0.25)]);
    assert_within(delays("0 to 30%", 200, sound, &|tool, _| tool.fails(&[(REFUSED, 0.3)])), (25, 50));
    assert_within(delays("0 to 30%, crashes", 60, sound, &|tool, _| tool.fails(&[(CRASH, 0.3)])), (25, 50));
    assert_within(delays("0 to 100%", 20, sound, &|tool, _| tool.fails(&[(REFUSED, 1.0)])), (5, 5));
    assert_within(delays("25 to 100%", 200, says_no, &|tool, _| tool.fails(&[(REFUSED, 1.0)])), (5, 5));
    assert_within(delays("25 to 100%, same text", 200, says_no, &|tool, _| tool.fails(&[(NO_MATCH, 1.0)])), (12, 15));
    assert_within(delays("another text", 200, says_no, &|tool, _| tool.fails(&[(REFUSED, 0.25)])), (30, 60));
    assert_within(delays("30% crashes from the start", 0, sound, &|tool, _| tool.fails(&[(CRASH, 0.3)])), (25, 50));
}

#[test]
fn a_slowdown_is_found_whether_sudden_or_gradual() {
    let (narrow, wide): (Traffic, Traffic) = (&|tool, _| tool.takes(100.0, 0.3), &|tool, _| tool.takes(100.0, 1.0));
    let some = |tool: &mut Tool, _| {
        let median = if tool.random() < 0.3 { 1000.0 } else { 100.0 };
        tool.takes(median, 0.3)
    };
    let over = |calls: f64| move |tool: &mut Tool, call: u32| tool.takes(100.0 + 900.0 * f64::from(call) / calls, 0.3);
    assert_within(delays("ten times", 40, narrow, &|tool, _| tool.takes(1000.0, 0.3)), (10, 12));
    assert_within(delays("ten times, wide", 200, wide, &|tool, _| tool.takes(1000.0, 1.0)), (25, 45));
    assert_within(delays("ten times in 30% of calls", 200, narrow, &some), (35, 60));
    assert_within(delays("ten times over 100 calls", 0, narrow, &over(100.0)), (80, 100));
    assert_within(delays("ten times over 3,000 calls", 200, narrow, &over(3000.0)), (700, 900));
}

#[test]
fn findings_last_as_long_as_the_fault() {
    let failing: [Traffic; 2] =
        [&|tool, _| tool.fails(&[(NO_MATCH, 0.1)]), &|tool, _| tool.fails(&[(NO_MATCH, 0.1), (REFUSED, 0.3)])];
    let slowed: [Traffic; 2] = [&|tool, _| tool.takes(100.0, 0.3), &|tool, _| tool.takes(1000.0, 0.3)];
    for [healthy, faulty] in [failing, slowed] {
        for seed in 0..5 {
            let mut tool = Tool::new(seed << 32);
            tool.findings(200, healthy);
            tool.findings(200, faulty);
            for _ in 0..25 {
                assert!(tool.findings(200, faulty) >= 20);
            }
            assert!(tool.findings(100, healthy) <= 2);
            assert_eq!(tool.findings(1000, healthy), 0);
            assert!(tool.findings(100, faulty) > 0, "the fault has become part of the past");
        }
    }
}

#[test]
fn after_a_day_only_crashes_are_still_news() {
    for (text, is_reported) in [(LOCKED, false), (CRASH, true)] {
        let mut tool = Tool::new(1);
        tool.findings(200, &|tool, _| tool.fails(&[]));
        assert!(tool.findings(2000, &|tool, _| tool.fails(&[(text, 0.3)])) > 500);
        tool.calls += 24 * 3600;
        assert_eq!(tool.findings(500, &|tool, _| tool.fails(&[(text, 0.3)])) > 0, is_reported);
    }
}
