//! Keys and signatures, and the one spelling that each has.

use glassbox_dbom::{CheckedSignature, Digest, Name, PublicKey, Signature, SignatureValue, Signer};
use glassbox_test_support::signer;

/// The first key pair of RFC 8032, section 7.1, in base64url.
const PRIVATE_KEY: &str = "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A";
const PUBLIC_KEY: &str = "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo";

#[test]
fn a_signature_holds_for_one_digest_in_one_domain() {
    let signature = signer("a").sign("receipt", &Digest::of("x"));
    assert!(signature.is_sound("receipt", &Digest::of("x")));
    assert!(!signature.is_sound("approval", &Digest::of("x")));
    assert!(!signature.is_sound("receipt", &Digest::of("y")));
}

#[test]
fn a_weak_key_that_would_sign_everything_signs_nothing() {
    let (identity, zeros) = ("AQ".to_owned() + &"A".repeat(41), "A".repeat(43));
    let signature = Signature::new(Name::new("a"), identity.parse().unwrap(), (identity + &zeros).parse().unwrap());
    assert!(!signature.is_sound("receipt", &Digest::of("x")));
}

#[test]
fn keys_and_signatures_have_one_spelling() {
    assert_eq!(PUBLIC_KEY.parse::<PublicKey>().unwrap().to_string(), PUBLIC_KEY);
    let spare_bits = PUBLIC_KEY.replace("URo", "URp");
    for other in [format!("{PUBLIC_KEY}="), format!("{PUBLIC_KEY}\n"), PUBLIC_KEY.replace('_', "/"), spare_bits] {
        assert!(other.parse::<PublicKey>().is_err(), "{other}");
    }

    let start = "A".repeat(85);
    assert!(format!("{start}A").parse::<SignatureValue>().is_ok());
    for end in ["", "B", "A==", "AA"] {
        assert!(format!("{start}{end}").parse::<SignatureValue>().is_err(), "{end}");
    }
}

#[test]
fn a_private_key_is_read_as_secret_stores_hold_it_and_never_shown() {
    for text in [PRIVATE_KEY.to_owned(), format!("\u{feff}{PRIVATE_KEY}=\r\n")] {
        let signer = Signer::parse("a".parse().unwrap(), &text).unwrap();
        assert_eq!(signer.public_key().to_string(), PUBLIC_KEY);
        assert_eq!(signer.expose_private_key(), PRIVATE_KEY);
        assert_eq!(format!("{signer:?}"), "Signer { key_id: a, .. }");
    }
    let error = Signer::parse("a".parse().unwrap(), &PRIVATE_KEY[..40]).unwrap_err();
    assert!(!error.to_string().contains(&PRIVATE_KEY[..8]));
}

#[test]
fn a_repeated_key_id_counts_once() {
    let signatures = ["a", "b", "a"].map(|key_id| signer(key_id).sign("receipt", &Digest::of("x")));
    let checked = CheckedSignature::all(&signatures, "receipt", &Digest::of("x"));
    assert_eq!(checked.iter().map(|signature| signature.sound_key.is_some()).collect::<Vec<_>>(), [true, true, false]);
}
