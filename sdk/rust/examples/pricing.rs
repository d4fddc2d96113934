//! Prices one order, and sends the record to the receiver that `OTEL_EXPORTER_OTLP_ENDPOINT` names.

use glassbox_sdk::{Agent, Effect, Evidence, Model, Recorder, Tool, Urn};
use opentelemetry_sdk::trace::{Sampler, SdkTracerProvider};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The exporter's HTTP client leaves the choice of cryptography to the program.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is easy to link")]
    rustls::crypto::ring::default_provider().install_default().map_err(|_| "TLS is set up already")?;
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
    let provider = SdkTracerProvider::builder().with_sampler(Sampler::AlwaysOn).with_batch_exporter(exporter).build();
    let recorder = Recorder::new(&provider);

    let source = include_bytes!("pricing.rs");
    let orders: Urn = "urn:li:dataset:(urn:li:dataPlatform:sqlite,shop.orders,PROD)".parse()?;
    let agent = Agent::new("pricing_agent", "checkout").pinned("1.0", source);
    let read_total = Tool::new("read_total", Effect::ReadOnly).pinned("1.0", source, &json!({"type": "integer"}));

    let run = recorder.start(&agent, "price-1002", &1002)?;
    let total = run.call(&read_total, &1002)?.perform(|call| {
        let total = 2500;
        call.observe(&Evidence::field(&orders, "total").complete(), &total).map(|()| total)
    })?;

    let chat = run.chat(&Model::new("pricer").with_version("2026-03"), &format!("Price a total of {total}"))?;
    let price = chat.perform(|_| Ok::<_, glassbox_sdk::Error>(total * 9 / 10))?;
    run.finish(&price)?;

    Ok(provider.shutdown()?)
}
