//! The notation of the rule tables.
//!
//! Rules are grouped by the op being built, and the first that matches wins:
//!
//! ```text
//! IAdd { [(ISub x y) z] if y == z => x; }
//! ```
//!
//! | in a pattern | matches |
//! |---|---|
//! | `x`, `_` | any value |
//! | `(Op a b)` | a value made by that op |
//! | `{c}` | a constant, whose bits `c` holds |
//! | `0`, `(-1)`, `(float 1.0)` | that constant |
//!
//! A result is a name, a literal, `{a Rust expression}`, or `(method a b)` for a builder call.
//! An op that commutes is tried both ways, and a constant is always its second operand.
//!
//! The builder does not know how often a value is used. So a rule must not add work even if all
//! that it matched stays alive, and it must lead toward one canonical form, never back.

macro_rules! pattern {
    ($b:ident, $miss:lifetime, $value:expr, _) => {};
    ($b:ident, $miss:lifetime, $value:expr, $bits:literal) => {
        if $b.as_constant($value) != Some($bits) {
            break $miss;
        }
    };
    ($b:ident, $miss:lifetime, $value:expr, $name:ident) => {
        let $name = $value;
    };
    ($b:ident, $miss:lifetime, $value:expr, {$name:ident}) => {
        let Some($name) = $b.as_constant($value) else {
            break $miss;
        };
    };
    ($b:ident, $miss:lifetime, $value:expr, (-1)) => {
        if $b.as_constant($value) != Some($b.ty($value).mask()) {
            break $miss;
        }
    };
    ($b:ident, $miss:lifetime, $value:expr, (float $number:expr)) => {
        if !$b.is_float($value, $number) {
            break $miss;
        }
    };
    ($b:ident, $miss:lifetime, $value:expr, ($op:ident $($operands:tt)*)) => {
        let Some(args) = $b.function().matches($value, Op::$op) else {
            break $miss;
        };
        operands!($b, $miss, args, 0, $($operands)*);
    };
}

macro_rules! operands {
    ($b:ident, $miss:lifetime, $args:ident, $index:expr,) => {
        let _ = $args;
    };
    ($b:ident, $miss:lifetime, $args:ident, $index:expr, $first:tt $($rest:tt)*) => {
        pattern!($b, $miss, $args[$index], $first);
        operands!($b, $miss, $args, $index + 1, $($rest)*);
    };
}

macro_rules! rules {
    (
        $(#[$doc:meta])*
        fn $table:ident($b:ident, $inst:ident, $ty:ident);
        $($($op:ident)|+ { $([$($patterns:tt)*] $(if $guard:expr)? => $result:tt;)* })*
    ) => {
        $(#[$doc])*
        #[inline]
        pub(super) fn $table($b: &mut Builder, $inst: &Inst, args: [Value; 3]) -> Option<Value> {
            let $ty = $inst.ty;
            match $inst.op {
                $($(Op::$op)|+ => {
                    $('miss: {
                        operands!($b, 'miss, args, 0, $($patterns)*);
                        if !(true $(&& $guard)?) {
                            break 'miss;
                        }
                        let result = build!($b, $result);
                        return Some(crate::Operand::build(result, $b, $ty));
                    })*
                })*
                _ => {}
            }
            None
        }
    };
}
