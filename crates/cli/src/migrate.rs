//! `glassbox migrate`.

use anyhow::ensure;
use glassbox_service::StateArgs;
use glassbox_state::Role;

use crate::output;

#[derive(clap::Args)]
pub struct Migrate {
    /// Give this PostgreSQL role what a receiver needs, and no more
    #[arg(long, value_name = "ROLE", conflicts_with = "data_dir")]
    receiver_role: Option<String>,
    /// Give this one what the operator needs
    #[arg(long, value_name = "ROLE", conflicts_with = "data_dir")]
    operator_role: Option<String>,
    /// Let this one read
    #[arg(long, value_name = "ROLE", conflicts_with = "data_dir")]
    forensics_role: Option<String>,
    #[command(flatten)]
    state: StateArgs,
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let roles = [
            (Role::Receiver, self.receiver_role),
            (Role::Operator, self.operator_role),
            (Role::Forensics, self.forensics_role),
        ];
        let roles: Vec<_> = roles.into_iter().filter_map(|(role, name)| Some((role, name?))).collect();
        let is_repeated = |name| roles.iter().filter(|(_, other)| other == name).count() > 1;
        ensure!(!roles.iter().any(|(_, name)| is_repeated(name)), "each part needs a role of its own");
        let store = self.state.create().await?;
        for (role, name) in &roles {
            store.grant(*role, name).await?;
        }
        Ok(output::line(format_args!("Installation {} is up to date.", store.installation()))?)
    }
}
