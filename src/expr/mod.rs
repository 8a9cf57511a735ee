//! The one expression language: Jinja's, with comparisons that refuse unlike types.
//!
//! minijinja parses expressions and runs filters, tests and arithmetic. Names, comparisons and
//! logic are evaluated here, because minijinja takes `none < 0.9` or a misspelt field as an answer,
//! and a condition that silently never fires would pass its gate.

mod compare;
mod environment;
mod expression;
mod filters;
mod indirect;
mod json;
mod lower;
mod node;
mod row;
mod scope;
mod template;
mod usage;

pub use expression::{Comparison, Expr};
pub use json::{canonical, embedded_json, label_of, walk};
pub use row::{Cells, Row, RowBuf};
pub use scope::{Found, Names, Scope};
pub use template::Template;
pub use usage::Tested;

#[cfg(test)]
mod tests;
