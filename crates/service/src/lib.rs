//! What every GlassBox server shares: settings, secrets, keys, health routes and shutdown.

mod http;
mod keys;
mod process;
mod settings;

pub use http::{Guard, health, listen, serve};
pub use keys::{KeyError, Notary, PolicyFile};
pub use process::{repeat, run};
pub use settings::{
    DataHubArgs, SigningArgs, StateArgs, open_input, plain_url, read_limited, read_up_to, secret, variable,
};
