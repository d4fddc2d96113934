//! A statement without its text, and the limits within which one is made.

use serde::{Deserialize, Serialize};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::lower::Lowering;
use crate::plan::Plan;
use crate::{Dialect, Gap, Lineage, Table, TableName, resolve, tokens};

/// The longest text that is parsed.
pub const MAX_BYTES: usize = 128 * 1024;

/// How deeply queries and expressions may nest. Chains such as `a OR b OR c` and `UNION` do not nest.
pub const MAX_NESTING: usize = 64;

/// How many tables and subqueries one `FROM` clause may hold.
pub const MAX_SOURCES: usize = 128;

/// How many joins, and `|` operators, the whole text may hold.
pub const MAX_JOINS: usize = 1024;

/// The parser builds a chain as a tree of that depth and drops it by recursion, even on an error.
/// Long texts therefore get a stack of their own, of which only the part in use takes memory.
const STACK_PER_TOKEN: usize = 16 * 1024;
const MAX_STACK: usize = 64 * 1024 * 1024;

/// Why text gave no statement. The parser's own messages quote the text, so they are discarded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Unparsable {
    /// There is no text.
    #[error("the SQL is empty")]
    Empty,
    /// The text is longer than [`MAX_BYTES`].
    #[error("the SQL is longer than {MAX_BYTES} bytes")]
    TooLong,
    /// The statement passes [`MAX_NESTING`], [`MAX_SOURCES`] or [`MAX_JOINS`].
    #[error(
        "the SQL nests more than {MAX_NESTING} levels, or has more than {MAX_SOURCES} tables in one FROM or {MAX_JOINS} joins"
    )]
    TooComplex,
    /// The text is cut short, invalid, or beyond the parser.
    #[error("the SQL is cut short, or its syntax is not understood")]
    Syntax,
}

impl From<ParserError> for Unparsable {
    fn from(error: ParserError) -> Self {
        match error {
            ParserError::RecursionLimitExceeded => Self::TooComplex,
            ParserError::TokenizerError(_) | ParserError::ParserError(_) => Self::Syntax,
        }
    }
}

/// What one SQL text, of one statement or several, asks of a database. It is safe to store: it has
/// no literal or comment, and every name but a table's is a digest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    dialect: Dialect,
    characters: usize,
    plan: Plan,
}

impl Statement {
    /// Reduces `sql` to a statement.
    pub fn parse(sql: &str, dialect: Dialect) -> Result<Self, Unparsable> {
        if sql.len() > MAX_BYTES {
            return Err(Unparsable::TooLong);
        }
        if sql.trim().is_empty() {
            return Err(Unparsable::Empty);
        }
        let tokens = tokens::of(sql, dialect)?;
        if tokens::is_too_deep(&tokens) {
            return Err(Unparsable::TooComplex);
        }
        let stack = (tokens.len() * STACK_PER_TOKEN).min(MAX_STACK);
        let plan = stacker::maybe_grow(stack, stack, || plan(&tokens, dialect))?;
        Ok(Self { dialect, characters: sql.chars().count(), plan })
    }

    /// The length of the text, in characters.
    ///
    /// An exporter cuts attributes at its limit and leaves no mark, and what remains often parses.
    /// A caller that knows or suspects that limit compares it with this, and calls [`Self::truncated`].
    pub fn characters(&self) -> usize {
        self.characters
    }

    /// The same statement, marked as possibly cut short, so that nothing about it is complete.
    #[must_use]
    pub fn truncated(mut self) -> Self {
        self.plan.gaps.insert(Gap::Truncated);
        self
    }

    /// Each table that is read or written, once.
    pub fn tables(&self) -> impl Iterator<Item = &TableName> {
        self.plan.tables.iter()
    }

    /// The lineage, given the catalog's answer for each table that is read.
    pub fn resolve(&self, catalog: impl FnMut(&TableName) -> Option<Table>) -> Lineage {
        resolve::run(&self.plan, self.dialect, catalog)
    }
}

fn plan(tokens: &[Token], dialect: Dialect) -> Result<Plan, Unparsable> {
    let mut lowering = Lowering::new(dialect);
    let mut redirected = false;
    for tokens in tokens.split(|token| *token == Token::SemiColon) {
        if tokens::is_housekeeping(tokens) {
            redirected |= tokens::changes_default_schema(tokens);
            continue;
        }
        let mut parser = Parser::new(dialect.grammar()).with_recursion_limit(MAX_NESTING).with_tokens(tokens.to_vec());
        let mut statement = parser.parse_statement()?;
        parser.expect_token(&Token::EOF)?;
        lowering.top_level(&mut statement)?;
        if redirected {
            lowering.gap(Gap::UnsupportedSyntax);
        }
    }
    Ok(lowering.finish())
}
