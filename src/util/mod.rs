//! What any program needs: errors, the console, files, text, credentials and the operating system.

pub mod console;
pub mod error;
pub mod files;
pub mod secrets;
pub mod system;
pub mod text;
