//! URNs, field paths, ids and stamps.

use glassbox_dbom::{FieldPath, ReceiptId, Stamp, Urn};
use glassbox_test_support::clock;
use jiff::Timestamp;
use proptest::prelude::*;

const ORDERS: &str = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)";

fn urn(text: &str) -> Urn {
    text.parse().unwrap()
}

fn path(text: &str) -> FieldPath {
    FieldPath::new(text).unwrap()
}

#[test]
fn a_urn_tells_its_kind_and_a_short_name() {
    assert_eq!((urn(ORDERS).entity_type(), urn(ORDERS).label()), ("dataset", "shop.orders"));
    assert_eq!(urn("urn:li:corpuser:ada").label(), "urn:li:corpuser:ada");
    assert_eq!(urn(ORDERS).as_field(), None);
}

#[test]
fn what_is_no_urn_is_refused_and_not_quoted() {
    let long = format!("urn:li:tag:{}", "secret".repeat(400));
    for text in
        ["secret", "urn:li:secret", "urn:li:tag:", "urn:li::secret", "urn:li:tag:secret ", "urn:li:tag:sec\0ret", &long]
    {
        assert!(!text.parse::<Urn>().unwrap_err().to_string().contains("secret"), "{text}");
    }
}

#[test]
fn a_fields_urn_encodes_only_what_datahub_encodes() {
    let field = urn(ORDERS).field("f(a,b) 5%\u{241f}");
    assert_eq!(field.as_str(), format!("urn:li:schemaField:({ORDERS},f%28a%2Cb%29 5%%E2%90%9F)"));
}

#[test]
fn a_field_keeps_its_path_when_it_is_retyped() {
    for kind in ["string", "long"] {
        assert_eq!(path(&format!("[version=2.0].[type=struct].address.[type={kind}].city")), path("address.city"));
    }
    assert_eq!(path("[bracketed].name").as_str(), "[bracketed].name");
    assert_eq!(FieldPath::new("[version=2.0].[type=string]"), None);
}

#[test]
fn fields_overlap_when_one_holds_the_other_in_any_case() {
    let cases = [
        ("total", "TOTAL", true),
        ("größe", "GRÖßE", true),
        ("address", "Address.city", true),
        ("address.city", "address.zip", false),
        ("total", "total_due", false),
    ];
    for (one, other, overlap) in cases {
        assert_eq!(
            (path(one).overlaps(&path(other)), path(other).overlaps(&path(one))),
            (overlap, overlap),
            "{one} {other}"
        );
    }
}

#[test]
fn an_id_has_one_spelling() {
    let id = format!("gbx:receipt:sha256:{}", "ab".repeat(32));
    assert_eq!(id.parse::<ReceiptId>().unwrap().to_string(), id);
    for other in [id.replace("ab", "AB"), id.replace("receipt", "plan"), id.replacen("ab", "0x", 1), format!("{id}ab")]
    {
        assert!(other.parse::<ReceiptId>().is_err(), "{other}");
    }
}

#[test]
fn a_stamp_keeps_its_spelling() {
    for text in
        ["2026-03-01T10:00:00Z", "2026-03-01t10:00:00.000z", "2026-03-01T15:30:00+05:30", "2026-03-01T09:00:00-01:00"]
    {
        let stamp: Stamp = text.parse().unwrap();
        assert_eq!((stamp.to_string(), stamp.instant()), (text.to_owned(), clock("10:00")));
    }
    assert_eq!(Stamp::from(clock("10:00")).to_string(), "2026-03-01T10:00:00.000000000Z");
}

#[test]
fn a_stamp_is_rfc3339_and_no_other_iso_8601() {
    let texts = [
        "2026-03-01T10:00:00",
        "2026-03-01 10:00:00Z",
        "2026-03-01T10:00Z",
        "20260301T100000Z",
        "2026-03-01T10:00:00,5Z",
        "2026-03-01T10:00:00+01",
        "2026-03-01T10:00:00Z[UTC]",
        "2026-03-01T10:00:00+24:00",
        "2026-02-30T10:00:00Z",
    ];
    for text in texts {
        assert!(text.parse::<Stamp>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_fields_urn_gives_back_its_dataset_and_path(name in "[a-zé (),.:\u{241f}]{1,12}") {
        let (dataset, field) = urn(urn(ORDERS).field(&name).as_str()).as_field().unwrap();
        prop_assert_eq!((dataset.as_str(), field.as_str()), (ORDERS, name.as_str()));
    }

    #[test]
    fn an_instant_is_spelled_without_loss(nanoseconds in 0..i64::MAX) {
        let instant = Timestamp::from_nanosecond(nanoseconds.into()).unwrap();
        prop_assert_eq!(Stamp::from(instant).to_string().parse::<Stamp>().unwrap().instant(), instant);
    }
}
