//! The stock OpenTelemetry SDK, exporting OTLP over HTTP as the `OTEL_EXPORTER_OTLP_*` variables say.
//!
//! Nothing here is particular to GlassBox. The SDK is made for traces that may be lost; a batch job
//! whose spans are its records must see that none is, and fail if one was.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{BatchConfigBuilder, BatchSpanProcessor, Sampler, SdkTracerProvider, SpanData, SpanExporter},
};

const PATIENCE: Duration = Duration::from_mins(10);

pub struct Telemetry {
    provider: SdkTracerProvider,
    failure: Arc<OnceLock<String>>,
}

impl Telemetry {
    /// Makes room for `spans` spans, because the batch processor drops what does not fit its queue.
    pub fn start(spans: usize) -> Result<Self> {
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
        let failure = Arc::default();
        let batches = BatchSpanProcessor::builder(Watched { exporter, failure: Arc::clone(&failure) })
            .with_batch_config(BatchConfigBuilder::default().with_max_queue_size(spans.max(2048)).build())
            .build();
        let provider = SdkTracerProvider::builder()
            .with_resource(Resource::builder().with_service_name(env!("CARGO_PKG_NAME")).build())
            .with_sampler(Sampler::AlwaysOn)
            .with_span_processor(batches)
            .build();
        Ok(Self { provider, failure })
    }

    pub fn provider(&self) -> &SdkTracerProvider {
        &self.provider
    }

    /// Exports what is still queued, and fails if any export did.
    pub fn finish(self) -> Result<()> {
        self.provider.shutdown_with_timeout(PATIENCE).context("the export did not finish")?;
        match self.failure.get() {
            Some(failure) => bail!("the export failed: {failure}"),
            None => Ok(()),
        }
    }
}

/// Remembers an exporter's first failure, which the batch processor would keep to itself.
#[derive(Debug)]
struct Watched {
    exporter: opentelemetry_otlp::SpanExporter,
    failure: Arc<OnceLock<String>>,
}

impl SpanExporter for Watched {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.exporter.export(batch).await.inspect_err(|error| {
            self.failure.get_or_init(|| error.to_string());
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
