//! What must hold over all cases.

use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::audit::Source;
use crate::testing::scenario::{Case, Claim, Wire};

pub fn cases() -> Vec<Case> {
    [
        tls::cases::all,
        transport::cases::all,
        content_types::cases::all,
        messages::cases::all,
        sessions::cases::all,
        origin::cases::all,
        auth::cases::all,
        pagination::cases::all,
        tools::cases::all,
        errors::cases::all,
        streams::cases::all,
        rate_limits::cases::all,
        secrets::cases::all,
        toolset::cases::all,
        stdio::cases::all,
        clients::cases::all,
        compatibility::cases::all,
        tool_health::cases::all,
        expectations::cases::all,
    ]
    .iter()
    .flat_map(|all| all())
    .collect()
}

fn findings(case: &Case, wire: Wire) -> Vec<String> {
    let mut player = case.player();
    // A recording does not say when a stream's events came, so there the form of a response matters.
    player.wire = Wire { streams: wire.streams && case.settings.source != Source::Recording, ..wire };
    player.play_all(&case.steps);
    player.log().iter().map(|record| format!("{} {:?} {:?}", record.rule, record.party, record.severity)).collect()
}

#[test]
fn every_rule_has_a_case_where_it_fires_and_a_near_miss() {
    let cases = cases();
    for rule in &CATALOGUE.rules {
        let claims: Vec<_> = cases.iter().filter(|case| case.rule.id == rule.id).map(|case| case.claim).collect();
        assert!(claims.contains(&Claim::Fires), "{} has no case where it fires", rule.id);
        assert!(claims.contains(&Claim::Passes) || claims.contains(&Claim::Skips), "{} has no near miss", rule.id);
    }
}

#[test]
fn chunks_line_ends_compression_escapes_and_streaming_change_no_finding() {
    for (seed, case) in (0..).zip(cases()) {
        let expected = findings(&case, Wire::default());
        for coding in Wire::CODINGS {
            let config = Config {
                cases: 1,
                rng_seed: RngSeed::Fixed(seed * 10 + coding.map_or(0, str::len) as u64),
                failure_persistence: None,
                max_shrink_iters: 50,
                ..Config::default()
            };
            let outcome = TestRunner::new(config).run(&Wire::any(coding), |wire| {
                proptest::prop_assert_eq!(&findings(&case, wire), &expected);
                Ok(())
            });
            outcome.unwrap_or_else(|failure| panic!("{} {}: {failure}", case.rule.id, case.name));
        }
    }
}

#[test]
fn being_one_replica_of_several_adds_no_finding() {
    for case in cases() {
        let alone = findings(&case, Wire::default());
        // With its cause switched off, a finding that was true all along shows.
        let was_explained = |finding: &str| {
            let rule = find(finding.split(' ').next().unwrap()).unwrap();
            case.rule.absence && rule.explained_by.contains(&case.rule.id)
        };
        let replicated = findings(&case.clone().replicated(), Wire::default());
        let added = replicated.into_iter().find(|one| !alone.contains(one) && !was_explained(one));
        assert_eq!(added, None, "{} {}", case.rule.id, case.name);
    }
}
