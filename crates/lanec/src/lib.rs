//! The `lanec` command line, its job files, and one interface to every target.
//!
//! To compile shaders from a program, depend on a back-end crate instead.

#![forbid(unsafe_code)]

pub mod cli;
mod element;
mod error;
mod explain;
mod files;
pub mod job;
mod npy;
mod outputs;
mod picture;
mod place;
mod source;
pub mod target;
mod terminal;
mod timing;

pub use error::Error;
