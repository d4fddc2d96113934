//! OpenSSH's Ed25519 keys, so that approvers can sign with the key that they already have.

use anyhow::{Context as _, anyhow, ensure};
use glassbox_dbom::{KeyId, PublicKey, Signer};

/// For where there is no terminal to ask on.
const PASSPHRASE: &str = "GLASSBOX_KEY_PASSPHRASE";

const NOT_ED25519: &str = "it is not an Ed25519 key in OpenSSH's format; `ssh-keygen -t ed25519` makes one";

pub fn is_key(text: &str) -> bool {
    text.starts_with("-----BEGIN ") || text.starts_with("ssh-")
}

pub fn signer(key_id: KeyId, text: &str) -> anyhow::Result<Signer> {
    ensure!(!text.starts_with("ssh-"), "it is a public key; give the private one, whose name has no .pub");
    let text: String = text.lines().flat_map(|line| [line.trim(), "\n"]).collect();
    let mut key = ssh_key::PrivateKey::from_openssh(text).map_err(|_| anyhow!(NOT_ED25519))?;
    ensure!(key.public_key().key_data().is_ed25519(), NOT_ED25519);
    if key.is_encrypted() {
        let passphrase = std::env::var(PASSPHRASE).or_else(|_| rpassword::prompt_password("The key's passphrase: "));
        let passphrase =
            passphrase.with_context(|| format!("it has a passphrase; use a terminal, or set {PASSPHRASE}"))?;
        key = key.decrypt(passphrase).map_err(|_| anyhow!("the passphrase is wrong"))?;
    }
    Ok(Signer::from_seed(key_id, &key.key_data().ed25519().context(NOT_ED25519)?.private.to_bytes()))
}

pub fn public_key(text: &str) -> anyhow::Result<PublicKey> {
    ensure!(!text.starts_with("-----BEGIN "), "it is a private key; give the public one, whose name ends in .pub");
    ensure!(text.lines().count() == 1, "it holds several lines; give one key");
    let key = ssh_key::PublicKey::from_openssh(text).map_err(|_| anyhow!(NOT_ED25519))?;
    Ok(key.key_data().ed25519().context(NOT_ED25519)?.0.into())
}
