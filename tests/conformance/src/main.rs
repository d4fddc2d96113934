//! `glassbox-conformance DIR`: holds GlassBox to vectors and traffic that were recorded elsewhere.
//!
//! Each kind of vector file has a module, and a row in [`KINDS`]. What the folder holds and no
//! module covers is listed, and counts neither as passed nor as failed.

mod changes;
mod materiality;
mod otlp;
mod receipts;
mod replay;
mod state_transfer;
mod tally;
mod traffic;
mod trust;
mod value_digests;
mod vectors;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::Context as _;

use crate::tally::Tally;
use crate::vectors::Check;

const KINDS: &[(&str, Check)] = &[
    ("changes.json", changes::check),
    ("materiality.json", materiality::check),
    ("otlp.json", otlp::check),
    ("receipts.json", receipts::check),
    ("replay.json", replay::check),
    ("state-transfer.json", state_transfer::check),
    ("trust.json", trust::check),
    ("value-digests.json", value_digests::check),
];

fn main() -> anyhow::Result<ExitCode> {
    let [folder] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        eprintln!("usage: glassbox-conformance DIR");
        return Ok(ExitCode::from(2));
    };
    let mut tally = Tally::default();
    visit(Path::new(folder), &mut tally)?;
    println!("{} passed, {} failed", tally.passed, tally.failed);
    Ok(ExitCode::from(u8::from(tally.failed > 0 || tally.passed == 0)))
}

fn visit(folder: &Path, tally: &mut Tally) -> anyhow::Result<()> {
    if folder.join("expect.json").exists() {
        tally.add(folder, traffic::run(folder));
        return Ok(());
    }
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<PathBuf>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            visit(&path, tally)?;
        } else if let Some((_, check)) = KINDS.iter().find(|(name, _)| path.ends_with(name)) {
            tally.add(&path, vectors::run(&path, *check));
        } else if path.ends_with("ablation.json") {
            tally.add(&path, materiality::ablation(&path));
        } else if path.ends_with("state-transfer-export.json") {
            tally.add(&path, state_transfer::import(&path));
        } else if path.extension().is_some_and(|extension| extension == "json") {
            println!("{}: not covered", path.display());
        }
    }
    Ok(())
}
