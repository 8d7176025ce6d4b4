//! A notation for nested builder calls.

/// Builds nested calls on a [`Builder`](crate::Builder), which borrowing would spread over many
/// lines. An operand is a name, a literal, `{a Rust expression}`, or another call.
///
/// ```
/// use ir_core::{Builder, Environment, build};
///
/// let mut b = Builder::new(Environment::new([64, 1, 1], 32));
/// let offset = build!(b, (shl (iadd (global_id 0) 1) 2));
/// assert_eq!(b.function().facts(offset).trailing_zeros(), 2);
/// ```
#[macro_export]
macro_rules! build {
    ($b:ident, ($method:ident $($operands:tt)*)) => {
        $crate::build!(@call $b, $method, [], $($operands)*)
    };
    (@call $b:ident, $method:ident, [$($built:ident)*],) => {
        $b.$method($($built),*)
    };
    (@call $b:ident, $method:ident, [$($built:ident)*], $next:tt $($rest:tt)*) => {{
        let operand = $crate::build!($b, $next);
        $crate::build!(@call $b, $method, [$($built)* operand], $($rest)*)
    }};
    ($b:ident, {$expression:expr}) => {
        $expression
    };
    ($b:ident, $plain:tt) => {
        $plain
    };
}
