//! Every file that a command writes. None replaces an input or a file that is someone else's.

mod append;
mod batch;
mod catalog;
mod checkout;
mod folder;
mod git;
mod inputs;
mod ledger;
mod named;
mod staged;

pub use append::append_to;
pub use batch::Batch;
pub use catalog::{NamedKind, OutputFile, Page, is_our_output};
pub use checkout::Checkout;
pub use folder::Folder;
pub use inputs::Inputs;
pub use ledger::{Ledger, Respondent};
pub use named::{NamedFile, create_new, prepare_database};
pub use staged::{Readers, json_lines};
