//! The tables and columns that an SQL statement reads.
//!
//! The work has two halves, because SQL text may not be stored and the catalog may be down.
//! [`Statement::parse`] reduces the text to a plan that holds no values. Later,
//! [`Statement::resolve`] runs that plan against the catalog's schemas and gives a [`Lineage`].
//!
//! A column counts as read if the statement mentions it anywhere. Where a name could mean two
//! columns, both count. Whatever is not understood is a [`Gap`], and never passed over.
//!
//! ```
//! use glassbox_lineage::{Dialect, Statement, Table};
//!
//! let statement = Statement::parse("SELECT name FROM customers WHERE email = 'a@b.test'", Dialect::Postgres)?;
//! let lineage = statement.resolve(|_name| Some(Table::new(["id", "name", "email"])));
//! assert_eq!(lineage.reads[0].columns, ["name", "email"]);
//! assert!(lineage.reads[0].complete);
//! # Ok::<(), glassbox_lineage::Unparsable>(())
//! ```

mod dialect;
mod lineage;
mod lower;
mod plan;
mod resolve;
mod statement;
mod table;
mod tokens;

pub use dialect::Dialect;
pub use lineage::{Gap, Lineage, Read};
pub use statement::{MAX_BYTES, MAX_JOINS, MAX_NESTING, MAX_SOURCES, Statement, Unparsable};
pub use table::{Identifier, Table, TableName};
