//! Standard output, for people and for programs.

use std::fmt::Display;
use std::io::{self, IsTerminal as _, Write as _};
use std::path::Path;

use anyhow::Context as _;
use comfy_table::{Table, presets};
use glassbox_forensics::Step;
use serde::Serialize;
use tempfile::NamedTempFile;

const WIPE_LINE: &str = "\r\x1b[K";

/// Prints a line. A reader that has gone, as `head` does, is no error.
pub fn line(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn json(value: &impl Serialize) -> io::Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Writes the file at `path` whole or not at all, or else writes to standard output.
pub async fn whole<T>(
    path: Option<&Path>,
    write: impl AsyncFnOnce(&mut dyn io::Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let Some(path) = path else { return write(&mut io::stdout()).await };
    let unwritable = || format!("cannot write {}", path.display());
    let mut draft =
        NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path)).with_context(unwritable)?;
    let written = write(&mut draft).await?;
    draft.as_file().sync_all().with_context(unwritable)?;
    draft.persist(path).with_context(unwritable)?;
    Ok(written)
}

/// Columns without rules, as kubectl prints them.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| plain(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}

/// Text from elsewhere, made unable to steer the terminal.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Says on standard error that a list was cut short.
pub fn note_more(more: bool) {
    if more {
        eprintln!("There are more; raise --limit to see them.");
    }
}

/// For whom a command prints.
#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// For people, or for programs
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Style,
    /// The same as -o json
    #[arg(long, conflicts_with = "output")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Style {
    Table,
    Json,
}

impl Format {
    pub fn is_json(self) -> bool {
        self.json || self.output == Style::Json
    }
}

/// Lines, facts and tables about one thing.
#[derive(Default)]
pub struct Report(Vec<String>);

impl Report {
    pub fn line(&mut self, text: impl Display) {
        self.0.push(plain(&text.to_string()));
    }

    pub fn fact(&mut self, name: &str, value: impl Display) {
        self.line(format_args!("  {name:<10}  {value}"));
    }

    /// A table with no rows is left out.
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl ExactSizeIterator<Item = [String; N]>) {
        if rows.len() > 0 {
            self.0.extend([String::new(), table(header, rows)]);
        }
    }

    pub fn steps<'a>(&mut self, steps: impl IntoIterator<Item = &'a Step>) {
        for Step { purpose, command } in steps {
            self.0.extend([String::new(), plain(&format!("{purpose}:")), plain(&format!("  {command}"))]);
        }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

/// One line on a terminal that says how long work is going, and is wiped when this is dropped.
#[derive(Default)]
pub struct Progress {
    shown: bool,
}

impl Progress {
    pub fn show(&mut self, text: impl Display) {
        if io::stderr().is_terminal() {
            self.shown = true;
            eprint!("{WIPE_LINE}{text}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown {
            eprint!("{WIPE_LINE}");
        }
    }
}
