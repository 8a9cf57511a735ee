mod row;

pub use row::{Cells, Row};
