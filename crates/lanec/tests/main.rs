//! Tests of the whole program. They are one binary, since each binary links every back end.

mod command_line;
mod every_target;
