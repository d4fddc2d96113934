//! Changes that must hold a decision, each beside a decision that it must not.

use glassbox_materiality::Reason::*;
use glassbox_materiality::State::{Stale, Unaffected};
use glassbox_test_support::Engine::Sqlite;
use glassbox_test_support::{at, dataset, decision};
use serde_json::{Value, json};

use crate::world::*;

/// The states of a reader of `read`, and of `country`, after the schema goes from `before` to `after`.
async fn after_schema_change(read: &str, before: Value, after: Value) {
    let mut world = World::new(Sqlite).await;
    let table = dataset("other");
    world.write(&table, "schemaMetadata", before).await;
    let reader = world.register(&decision("reader").reads(&table.field(read), at(1))).await;
    let bystander = world.register(&decision("bystander").reads(&table.field("country"), at(1))).await;
    world.settle().await;
    world.write(&table, "schemaMetadata", after).await;
    world.settle().await;
    assert_eq!([world.state(reader).await, world.state(bystander).await], [Stale, Unaffected], "{read}");
    assert_eq!(world.campaigns().await, 1);
}

#[tokio::test]
async fn a_field_is_matched_however_its_path_is_spelled() {
    let v2 = |kind| format!("[version=2.0].[type=struct].[type={kind}].amount");
    after_schema_change("amount", schema(&[(&v2("int"), "int")]), schema(&[(&v2("string"), "text")])).await;
    after_schema_change("amount", schema(&[("AMOUNT", "int")]), schema(&[("AMOUNT", "text")])).await;
    after_schema_change("address.zip", schema(&[("address", "struct")]), schema(&[])).await;
    after_schema_change(
        "address",
        schema(&[("address", "struct"), ("address.zip", "int")]),
        schema(&[("address", "struct")]),
    )
    .await;
    after_schema_change("net (a,b)", schema(&[("net (a,b)", "int")]), schema(&[])).await;
}

#[tokio::test]
async fn a_newly_nullable_field_is_not_hidden_by_an_added_one() {
    let mut after = schema(&[("amount", "int"), ("coupon", "text")]);
    after["fields"][0]["nullable"] = json!(true);
    after_schema_change("amount", schema(&[("amount", "int")]), after).await;
}

#[tokio::test]
async fn a_hard_delete_holds_readers_and_does_not_bring_the_table_back() {
    let mut world = World::new(Sqlite).await;
    let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.settle().await;
    world.delete(&dataset("orders"), "").await;
    world.settle().await;
    assert_eq!(world.state(reader).await, Stale);
    assert!(world.publisher.datahub().existing(&[&dataset("orders")]).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_deprecation_or_soft_delete_catches_new_reads_for_as_long_as_it_lasts() {
    let model = urn("urn:li:mlModel:(urn:li:dataPlatform:openai,gpt,PROD)");
    let removed = |removed| json!({"removed": removed});
    for (asset, aspect, on, off) in [
        (dataset("orders"), "status", removed(true), removed(false)),
        (dataset("orders"), "deprecation", deprecation(true), deprecation(false)),
        (model, "deprecation", deprecation(true), deprecation(false)),
    ] {
        let mut world = World::new(Sqlite).await;
        let before = world.register(&decision("before").reads(&asset, at(1))).await;
        world.write(&asset, aspect, on).await;
        world.settle().await;
        let next = world.register(&decision("next").reads(&asset, soon())).await;
        assert_eq!([world.state(before).await, world.state(next).await], [Stale, Stale], "{asset} {aspect}");

        world.write(&asset, aspect, off).await;
        world.settle().await;
        assert_eq!([world.state(before).await, world.state(next).await], [Stale, Unaffected], "{asset} {aspect}");
        assert_eq!(world.campaigns().await, 1);
    }
}

#[tokio::test]
async fn a_redefined_term_puts_its_readers_at_risk() {
    let (mut world, term) = (World::new(Sqlite).await, urn("urn:li:glossaryTerm:revenue"));
    let reader = world.register(&decision("r").reads(&term, at(1))).await;
    for definition in ["net", "gross"] {
        assert_eq!(world.reasons(reader).await, []);
        world.write(&term, "glossaryTermInfo", json!({"definition": definition, "termSource": "INTERNAL"})).await;
        world.settle().await;
    }
    assert_eq!(world.reasons(reader).await, [SemanticReferenceMaterialityUnproven]);
}

#[tokio::test]
async fn an_incident_counts_by_its_kind_and_its_field() {
    for (kind, on, expected) in [
        ("OPERATIONAL", dataset("orders"), vec![IncidentMaterialityUnproven]),
        ("FRESHNESS", dataset("orders"), vec![FreshnessRequirementNotRecorded]),
        ("FIELD", orders("amount"), vec![ObservedMaterialDependencyChanged]),
        ("FIELD", orders("country"), vec![]),
    ] {
        let mut world = World::new(Sqlite).await;
        let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
        world.write(&urn("urn:li:incident:late"), "incidentInfo", incident(kind, "ACTIVE", &on)).await;
        world.settle().await;
        assert_eq!(world.reasons(reader).await, expected, "{kind} on {on}");
    }
}

async fn assert_amounts(world: &World) {
    let info = json!({"type": "DATASET", "datasetAssertion": {
        "dataset": dataset("orders"), "scope": "DATASET_COLUMN", "operator": "GREATER_THAN", "fields": [orders("amount")],
    }});
    world.write(&assertion(), "assertionInfo", info).await;
}

#[tokio::test]
async fn a_failed_assertion_holds_the_reads_of_its_field_since_the_last_pass() {
    let mut world = World::new(Sqlite).await;
    assert_amounts(&world).await;
    let early = world.register(&decision("early").reads(&orders("amount"), at(5))).await;
    let since = world.register(&decision("since").reads(&orders("amount"), at(15))).await;
    let other = world.register(&decision("other").reads(&orders("country"), at(15))).await;
    for (result, minute) in [("SUCCESS", 10), ("ERROR", 18), ("FAILURE", 20), ("FAILURE", 30)] {
        world.run_assertion(&dataset("orders"), result, at(minute)).await;
    }
    world.settle().await;
    assert_eq!(
        [world.state(early).await, world.state(since).await, world.state(other).await],
        [Unaffected, Stale, Unaffected]
    );
    assert_eq!(world.campaigns().await, 1);
}

#[tokio::test]
async fn a_change_on_a_dbt_sibling_reaches_the_readers_of_the_table() {
    let mut world = World::new(Sqlite).await;
    let model = urn("urn:li:dataset:(urn:li:dataPlatform:dbt,shop.orders,PROD)");
    world.write(&model, "schemaMetadata", schema(&[("amount", "int"), ("country", "text")])).await;
    world.write(&model, "siblings", json!({"siblings": [dataset("orders")], "primary": true})).await;
    let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.write(&model, "schemaMetadata", retyped()).await;
    world.settle().await;
    assert_eq!(world.state(reader).await, Stale);
}

#[tokio::test]
async fn bad_data_flows_downstream_by_field_for_three_steps_of_the_lineage_of_its_day() {
    let mut world = World::new(Sqlite).await;
    assert_amounts(&world).await;
    world.derive("daily", "orders", Some(("amount", "total"))).await;
    world.derive("regions", "orders", Some(("country", "region"))).await;
    for (table, from) in [("weekly", "daily"), ("monthly", "weekly"), ("yearly", "monthly"), ("orders", "weekly")] {
        world.derive(table, from, None).await;
    }
    world.run_assertion(&dataset("orders"), "FAILURE", at(20)).await;
    world.settle().await;
    world.derive("drawn_later", "orders", None).await;
    world.run_assertion(&dataset("orders"), "FAILURE", at(30)).await;
    world.settle().await;

    for (table, field, reached) in [
        ("daily", "total", true),
        ("weekly", "any", true),
        ("monthly", "any", true),
        ("daily", "day", false),
        ("regions", "region", false),
        ("yearly", "any", false),
        ("drawn_later", "any", false),
        ("orders", "country", false),
    ] {
        let reader =
            world.register(&decision(&format!("{table}.{field}")).reads(&dataset(table).field(field), at(15))).await;
        assert_eq!(
            world.reasons(reader).await,
            Vec::from_iter(reached.then_some(UpstreamQualityFailure)),
            "{table}.{field}"
        );
    }
}

#[tokio::test]
async fn a_deprecated_column_holds_its_own_readers_until_it_is_restored() {
    let mut world = World::new(Sqlite).await;
    let mut readers = Vec::new();
    for field in ["amount", "country", "id"] {
        readers.push(world.register(&decision(field).reads(&orders(field), soon())).await);
    }
    for (field, deprecated) in [("amount", true), ("country", true), ("country", false)] {
        world.write(&orders(field), "deprecation", deprecation(deprecated)).await;
    }
    world.write(&orders("id"), "status", json!({"removed": true})).await;
    world.settle().await;
    for (reader, expected) in readers.into_iter().zip([Stale, Unaffected, Unaffected]) {
        assert_eq!(world.state(reader).await, expected);
    }
}

#[tokio::test]
async fn a_deprecated_model_or_tool_holds_the_runs_that_list_it() {
    let model = urn("urn:li:mlModel:(urn:li:dataPlatform:openai,gpt,PROD)");
    let tool = urn("urn:li:dataJob:(urn:li:dataFlow:(mcp,shop,PROD),refund)");
    let mut world = World::new(Sqlite).await;
    let component = |urn| json!([{"id": "it", "datahub_urn": urn}]);
    let by_model = decision("model").with(|it| it.models = serde_json::from_value(component(&model)).unwrap());
    let by_tool = decision("tool").with(|it| it.tools = serde_json::from_value(component(&tool)).unwrap());
    let (by_model, by_tool) = (world.register(&by_model).await, world.register(&by_tool).await);
    for (asset, expected) in [(model, [Stale, Unaffected]), (tool, [Stale, Stale])] {
        world.write(&asset, "deprecation", deprecation(true)).await;
        world.settle().await;
        assert_eq!([world.state(by_model).await, world.state(by_tool).await], expected, "{asset}");
    }
}

#[tokio::test]
async fn an_incident_that_is_reopened_or_gains_an_asset_catches_new_reads() {
    let (mut world, late) = (World::new(Sqlite).await, urn("urn:li:incident:late"));
    let first = world.register(&decision("first").reads(&dataset("orders"), soon())).await;
    let second = world.register(&decision("second").reads(&dataset("other"), soon())).await;
    let mut wider = incident("SQL", "ACTIVE", &dataset("orders"));
    wider["entities"] = json!([dataset("orders"), dataset("other")]);
    for (info, expected) in [
        (incident("SQL", "ACTIVE", &dataset("orders")), [Stale, Unaffected]),
        (incident("SQL", "RESOLVED", &dataset("orders")), [Unaffected, Unaffected]),
        (incident("SQL", "ACTIVE", &dataset("orders")), [Stale, Unaffected]),
        (wider, [Stale, Stale]),
    ] {
        world.write(&late, "incidentInfo", info).await;
        world.settle().await;
        assert_eq!([world.state(first).await, world.state(second).await], expected);
    }
    assert_eq!(world.reasons(first).await.len(), 1);
}

#[tokio::test]
async fn a_failed_freshness_assertion_is_a_freshness_incident() {
    let mut world = World::new(Sqlite).await;
    world.write(&assertion(), "assertionInfo", json!({"type": "FRESHNESS"})).await;
    let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.run_assertion(&dataset("orders"), "FAILURE", at(2)).await;
    world.settle().await;
    assert_eq!(world.reasons(reader).await, [FreshnessRequirementNotRecorded]);
}

#[tokio::test]
async fn a_new_case_hides_no_other_change() {
    after_schema_change("amount", schema(&[("AMOUNT", "int")]), schema(&[("amount", "text")])).await;
    after_schema_change("amount", schema(&[("AMOUNT", "int"), ("Amount", "int")]), schema(&[("amount", "int")])).await;
}
