//! What every GlassBox server shares: settings, secrets, keys, health routes and shutdown.

mod gauges;
mod http;
mod keys;
mod listener;
mod logs;
mod process;
mod pulse;
mod reloaded;
mod settings;
mod tls;

pub use http::{Guard, bearer, health};
pub use keys::{KeyError, Notary, PolicyFile};
pub use listener::{Listener, ListenerArgs, listen, serve};
pub use process::{repeat, run};
pub use pulse::Pulse;
pub use reloaded::Reloaded;
pub use settings::{
    DataHubArgs, SigningArgs, StateArgs, open_input, plain_url, read_limited, read_secret, read_up_to, secret, variable,
};
