//! Tests of the whole program. They are one binary, since each binary links every back end.

mod every_target;
