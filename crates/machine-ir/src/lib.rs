//! The form in which lanec's back ends hold selected instructions.
