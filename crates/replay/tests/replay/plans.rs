//! The names that a plan holds.

use glassbox_dbom::{Digest, Name};
use glassbox_materiality::CampaignId;
use glassbox_replay::{Image, QuarantineName};
use proptest::prelude::*;

use crate::fixture::seeded;

#[test]
fn an_image_is_named_by_its_digest() {
    let parses = |text: &str| text.replace('#', &Digest::of("v1").to_string()).parse::<Image>().is_ok();
    for pinned in ["sha256:#", "pricing@sha256:#", "localhost:5000/shop/pricing:v1@sha256:#"] {
        assert!(parses(pinned), "{pinned}");
    }
    for other in
        ["pricing:latest", "pricing:sha256:#", "@sha256:#", "-v@sha256:#", "a b@sha256:#", "a@sha256:#0", "a@sha256:"]
    {
        assert!(!parses(other), "{other}");
    }
}

#[test]
fn a_repository_allows_itself_and_what_is_beneath_it() {
    let allowed = ["example.com:5000/shop".parse().unwrap()];
    let is_allowed = |name: &str| {
        format!("{name}@sha256:{}", Digest::of("v1")).parse::<Image>().is_ok_and(|it| it.is_from(&allowed))
    };
    for name in ["example.com:5000/shop", "example.com:5000/shop:v1", "example.com:5000/shop/pricing:v1"] {
        assert!(is_allowed(name), "{name}");
    }
    for name in ["example.com:5000/shopping", "example.com:5000", "example.com/shop", "example.com:5000/shop/../other"]
    {
        assert!(!is_allowed(name), "{name}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_agent_has_its_own_quarantine_with_a_name_fit_for_kubernetes(agent in "[a-zA-Z0-9_ .İé-]{1,80}") {
        let name = |agent: &str| QuarantineName::of(CampaignId(Digest::of("campaign")), &Name::new(agent)).to_string();
        let ours = name(&agent);
        prop_assert!(ours.len() <= 63 && ours.split('-').all(|word| !word.is_empty()), "{}", ours);
        prop_assert_ne!(ours, name(&format!("{agent}_")));
    }
}
