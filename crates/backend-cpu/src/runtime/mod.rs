//! Runs a kernel's workgroups on rayon's threads, and serves what its code asks for.

#![allow(unsafe_code, reason = "shares memory with generated code")]

mod dispatcher;
mod graphics;
mod memory;
mod resources;
mod serve;
mod storage;

pub(crate) use dispatcher::run;
pub(crate) use storage::Storage;
