//! Hands a lanec back end the structure of a control-flow graph.
