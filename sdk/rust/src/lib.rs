//! Records an agent's decisions through OpenTelemetry, so that GlassBox can recall them.
//!
//! A [`Run`] is one decision of an [`Agent`]: it takes an input, observes [`Evidence`], makes
//! [`Call`]s to [`Tool`]s and ends with an output. Each becomes a span or an event that holds digests
//! and names, never a value. The application brings its own OpenTelemetry SDK and exporter.
//!
//! ```
//! use glassbox_sdk::{Agent, Effect, Evidence, Recorder, Tool, Urn};
//!
//! # let provider = opentelemetry_sdk::trace::SdkTracerProvider::builder().build();
//! let orders: Urn = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)".parse()?;
//! let recorder = Recorder::new(&provider);
//! let run = recorder.start(&Agent::new("pricing_agent", "checkout"), "price-1001", &"1001")?;
//!
//! let amount = run.call(&Tool::new("read_amount", Effect::ReadOnly), &"1001")?.perform(|call| {
//!     let amount = 1999;
//!     call.observe(&Evidence::field(&orders, "amount").complete(), &amount)?;
//!     Ok::<_, glassbox_sdk::Error>(amount)
//! })?;
//!
//! run.finish(&(amount * 2))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To make a decision recoverable, pin its agent and tools, keep its values
//! ([`Recorder::with_value_store`]) and run it on a [`Replay`] in the image. The feature `s3` adds
//! `ValueStore::s3`.
//!
//! # What the OpenTelemetry SDK must be told
//!
//! - **Sample every run.** A run that is sampled out has no receipt. A run joins the current trace, so
//!   the default sampler follows the caller's choice; `Sampler::AlwaysOn` does not.
//! - **Make room in the queue.** The batch processor drops spans that do not fit its queue of 2048. The
//!   run is then reported as unproven, or has no receipt. Raise `OTEL_BSP_MAX_QUEUE_SIZE` for bursts.
//!
//! # Values
//!
//! A value is anything that `serde_json` can serialise, and is digested as that JSON: a float that is
//! not finite counts as `null`. Ids, names and versions are sent as they are, so keep raw values out of them.

mod call;
mod evidence;
mod gate;
mod pins;
mod profile;
mod recorder;
pub mod replay;
mod run;
mod scope;
mod script;

pub use call::{Call, Safeguards};
pub use evidence::{Evidence, Role};
pub use gate::{Answer, Gate, Ruling};
pub use glassbox_dbom::{Digest, Urn};
pub use glassbox_values::{Digester, ValueStore};
pub use pins::{Agent, Effect, Model, Tool};
pub use recorder::{Error, Recorder};
pub use replay::Replay;
pub use run::Run;
