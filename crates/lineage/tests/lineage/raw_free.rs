//! No value survives parsing, wherever it stands and however the text is damaged.

use fastrand::Rng;
use glassbox_lineage::{Dialect, Statement};

use crate::generator::Generator;
use crate::shop::{DIALECTS, catalog, check};

const MARKER: &str = "canary";

/// Every way to write a value or a comment.
const VALUES: [&str; 14] = [
    "'canary'",
    "\"canary-7f3a\"",
    "`canary.csv/x`",
    "[canary 7f3a]",
    "'/data/canary.csv'",
    "$$ canary $$",
    "E'canary 7'",
    "N'canary 7'",
    "'''canary 7'''",
    "%(canary)s",
    "@canary",
    "/* canary */",
    "-- canary\n",
    "/*+ canary */",
];

/// Asserts that nothing made from `sql` holds the marker, and tells whether it parsed.
fn parses_without_leak(sql: &str, dialect: Dialect) -> bool {
    let parsed = Statement::parse(sql, dialect);
    let shown = match &parsed {
        Ok(statement) => format!("{statement:?} {} {:?}", serde_json::json!(statement), statement.resolve(catalog)),
        Err(error) => format!("{error} {error:?}"),
    };
    assert!(!shown.to_lowercase().contains(MARKER), "{dialect:?}: {sql}");
    parsed.is_ok()
}

#[test]
fn a_value_in_place_of_any_word_does_not_survive() {
    let mut rng = Rng::with_seed(1);
    let mut parsed = 0;
    for seed in 0..3000 {
        let sql = Generator::new(seed, true).statement();
        let mut words: Vec<_> = sql.split(' ').collect();
        let (place, end) = (rng.usize(..words.len()), rng.usize(..words.len() * 4));
        words[place] = rng.choice(VALUES).unwrap();
        words.truncate(end.max(place + 1));
        parsed += usize::from(parses_without_leak(&words.join(" "), rng.choice(DIALECTS).unwrap()));
    }
    assert!(parsed > 300, "only {parsed} statements parsed");
}

#[test]
fn no_name_but_a_tables_survives() {
    let statements = [
        "SELECT id FROM orders WHERE note = canary OR note = \"canary\"",
        "SELECT id AS canary, canary(id), canary.canary FROM orders AS canary",
        "WITH canary (canary) AS (SELECT 1) SELECT canary FROM canary",
        "INSERT INTO orders (canary) VALUES (canary)",
        "SET canary = canary; CALL canary(canary)",
    ];
    for dialect in DIALECTS {
        for sql in statements {
            assert!(parses_without_leak(sql, dialect), "{dialect:?}: {sql}");
        }
    }
}

#[test]
fn a_table_name_that_could_be_a_value_is_withheld() {
    let withheld = "<withheld>*()? !UNKNOWN_TABLE";
    check(
        &[Dialect::Sqlite, Dialect::Generic],
        &[
            ("SELECT * FROM 'orders'", withheld),
            (r#"SELECT * FROM "exports/alice.csv""#, withheld),
            (r#"SELECT * FROM "4111111111111111""#, withheld),
        ],
    );
    check(&[Dialect::Snowflake], &[("SELECT * FROM @stage/alice.csv", withheld)]);
}

#[test]
fn a_withheld_name_is_confirmed_by_one_who_knows_it() {
    let statement = Statement::parse(r#"SELECT 1 FROM "Order Details""#, Dialect::Postgres).unwrap();
    let [name] = statement.tables().next().unwrap().parts() else { panic!("the name has one part") };
    assert_eq!((name.text(), name.matches("order details"), name.matches("orders")), (None, true, false));
}
