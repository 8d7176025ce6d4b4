//! The syntax tree of a generated shader.
//!
//! Every tree that is well typed is also well defined: [`emit`](super::emit) adds the guards that
//! each operation needs. The reducer can therefore cut a tree up at will.

use spirv::{BuiltIn, GlslStd450Op, GroupOperation, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ty {
    Bool,
    Int(u32),
    Float(u32),
}

pub(super) const WORD: Ty = Ty::Int(32);

impl Ty {
    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => bits,
        }
    }
}

/// An array of integers. In those that may be written, each invocation has cells of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Memory {
    Input,
    /// The input, at an index that is not wrapped: it may be negative, or far past the end.
    Stray,
    /// The input, as a uniform buffer.
    Uniform,
    /// Push constants, which are words.
    Push,
    /// One of an array of descriptors, which the index picks too.
    Part,
    /// A constant table.
    Table,
    /// A buffer behind a device address.
    Device,
    /// A buffer that all widths view at once.
    Buffer,
    /// The same buffer, through a binding that starts [`ALIAS_START`] bytes in.
    Alias,
    Shared,
    Private,
}

/// What one access moves: an integer, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Element {
    pub ty: Ty,
    pub count: u32,
}

impl Element {
    /// From one to the next in an array.
    pub(super) fn stride(self) -> u32 {
        self.ty.bits() / 8 * self.count.next_power_of_two()
    }
}

impl From<Ty> for Element {
    fn from(ty: Ty) -> Self {
        Self { ty, count: 1 }
    }
}

/// A cell: the index, which is wrapped into range, and up to 3 more.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub memory: Memory,
    pub index: Expr,
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Expr {
    pub ty: Ty,
    pub kind: Kind,
    pub args: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Constant(u64),
    Variable(usize),
    /// The counter of the loop this many levels out, if there is one.
    Counter(usize),
    /// With its component, if it is a vector.
    BuiltIn(BuiltIn, Option<u32>),
    /// The operand is the index of a [`Cell`] with this offset.
    Load(Memory, u32),
    Core(Op),
    Glsl(GlslStd450Op),
    /// Between any two types.
    Convert {
        signed: bool,
    },
    /// A correctly rounded float operation on the bits of two integers.
    Rounded(Op),
    /// An operation on the vectors of 8- or 16-bit values that two words hold.
    Packed(Op, Ty),
    /// A correctly rounded conversion between an integer's value and a float's bits, of either width.
    RoundedConvert(Op),
    /// A comparison of two integers' bits as floats, which may be NaN or infinite. The first is
    /// negated, or its absolute value taken, if the bits 0 and 1 say so.
    CompareBits(Op, u32),
    /// A reduction or scan, with its cluster size.
    Combine(Op, GroupOperation, u32),
    /// Reads the first operand in a lane that the second picks.
    Exchange(Op),
    /// Makes a vector of four operands, puts the fifth at the index that the sixth gives, and
    /// takes the component that the seventh picks.
    Component,
    /// One component of a fetch, sample or gather from the picture, at a column, row and layer.
    Texel(Op, u32),
}

impl Expr {
    pub(super) fn new(ty: Ty, kind: Kind, args: impl Into<Vec<Expr>>) -> Self {
        Self {
            ty,
            kind,
            args: args.into(),
        }
    }

    pub(super) fn constant(ty: Ty, bits: u64) -> Self {
        Self::new(ty, Kind::Constant(bits), [])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Jump {
    /// Out of the innermost loop or switch.
    Break,
    /// Out of the innermost loop, even from a switch.
    Leave,
    Continue,
    Return,
}

/// How a loop counts. Its first value and its bound both lie a few steps above `base`, so far
/// from where `test` wraps that the loop ends.
#[derive(Clone, Debug)]
pub(super) struct Counting {
    pub first: Expr,
    pub bound: Expr,
    pub base: u32,
    pub step: i32,
    /// Of the counter and the bound; the loop goes on while it holds.
    pub test: Op,
    pub tested: Tested,
}

/// When a loop's counter is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tested {
    BeforeBody,
    AfterBody,
    AfterStep,
}

#[derive(Clone, Debug)]
pub(super) enum Statement {
    Assign(usize, Expr),
    Store(Cell, Expr),
    /// Loads a vector from the first cell, and stores it reversed in the second.
    Copy(Element, [Cell; 2]),
    /// A read, write or atomic on a row of the invocation's own column of the canvas.
    Paint {
        op: Op,
        row: Expr,
        value: Expr,
        result: usize,
    },
    /// Writes a word of the results.
    Output(u32, Expr),
    /// On the invocation's own cell; the old value goes to a variable.
    Atomic {
        op: Op,
        cell: Cell,
        value: Expr,
        result: usize,
    },
    /// On a cell that all invocations share, and that no other operation changes. If `traced`, the
    /// change in a hash of the cell is added to another total, which no order of invocations alters.
    Total {
        op: Op,
        value: Expr,
        traced: bool,
    },
    /// Reads the cell of the invocation that `owner` picks, between two barriers. Where some
    /// invocations may be missing, it reads its own.
    Peek {
        cell: Cell,
        owner: Expr,
        result: usize,
    },
    If(Expr, [Block; 2]),
    /// The last arm is the default. An arm falls through unless it ends with a jump.
    Switch(Expr, Vec<Block>),
    Loop {
        counting: Counting,
        unrolls: bool,
        body: Block,
    },
    /// A loop of two trips that nothing leaves early, so it may hold barriers.
    Twice(Block),
    Call(Block),
    /// Does nothing where it has nowhere to go.
    Jump(Jump),
}

pub(super) type Block = Vec<Statement>;

impl Statement {
    pub(super) fn blocks(&mut self) -> &mut [Block] {
        match self {
            Self::If(_, arms) => arms,
            Self::Switch(_, arms) => arms,
            Self::Loop { body, .. } | Self::Twice(body) | Self::Call(body) => {
                std::slice::from_mut(body)
            }
            _ => &mut [],
        }
    }

    pub(super) fn expressions(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Assign(_, value)
            | Self::Output(_, value)
            | Self::Total { value, .. }
            | Self::If(value, _)
            | Self::Switch(value, _) => vec![value],
            Self::Loop { counting, .. } => vec![&mut counting.first, &mut counting.bound],
            Self::Paint { row, value, .. } => vec![row, value],
            Self::Copy(_, [from, to]) => vec![&mut from.index, &mut to.index],
            Self::Store(cell, value)
            | Self::Atomic { cell, value, .. }
            | Self::Peek {
                cell, owner: value, ..
            } => {
                vec![&mut cell.index, value]
            }
            Self::Twice(_) | Self::Call(_) | Self::Jump(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    pub workgroup_size: [u32; 3],
    pub variables: Vec<Ty>,
    /// How many cells of each width private memory has: a power of two, 8 or more.
    pub private_cells: u32,
    /// Whether half of the input's indices are out of bounds, and so read zero.
    pub overruns_input: bool,
    /// The bytes at the end of the input and the cells that their bindings leave out.
    pub unbound_bytes: u32,
    /// Invocations take turns in a buffer, with this many bytes each.
    pub turn_bytes: u32,
    /// Whether the entry point may return early, and so has no barriers.
    pub returns_early: bool,
    /// Whether it may use f64 and 64-bit atomics, which Apple's GPUs lack.
    pub is_wide: bool,
    /// Whether it asks for NaNs and infinities to be kept, and so may use them.
    pub keeps_specials: bool,
    pub body: Block,
}

/// The bindings of set 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Binding {
    Input,
    Cells,
    Results,
    Totals,
    /// [`PARTS`] ranges of the input.
    Parts,
    Uniform,
    Alias,
    /// A sampled array of images, with four words a texel.
    Picture,
    /// A storage image of words.
    Canvas,
}

pub(super) const GROUPS: u32 = 2;
pub(super) const INPUT_BYTES: u32 = 2048;
pub(super) const PUSH_WORDS: u32 = 16;
pub(super) const PARTS: u32 = 4;
/// The picture's width, height and layers.
pub(super) const PICTURE_SIDE: u32 = 4;
pub(super) const CANVAS_ROWS: u32 = 4;
pub(super) const ALIAS_START: u32 = 32;
/// Where [`Memory::Device`] is. Its cells lie on both sides of a multiple of 2^32.
pub(super) const DEVICE_ADDRESS: u64 = 0x12_ffff_ff80;
/// For each invocation.
pub(super) const BUFFER_BYTES: u32 = 64;
/// Those whose order does not matter. Each has one of the totals.
pub(super) const COMMUTING_ATOMICS: [Op; 8] = [
    Op::AtomicIAdd,
    Op::AtomicUMin,
    Op::AtomicUMax,
    Op::AtomicSMin,
    Op::AtomicSMax,
    Op::AtomicAnd,
    Op::AtomicOr,
    Op::AtomicXor,
];
/// The last of the totals, which traces the others. Each op has two before it, as an untraced
/// update between traced ones would make the trace depend on their order.
pub(super) const TRACE: u32 = 2 * COMMUTING_ATOMICS.len() as u32;

impl Program {
    pub(super) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    /// For each invocation: room for two words a variable.
    pub(super) fn result_words(&self) -> u32 {
        2 * self.variables.len() as u32
    }
}
