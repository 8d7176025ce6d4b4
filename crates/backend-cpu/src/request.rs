//! What generated code asks of the host: the rare paths, and what is too long to inline.

use fixed_function::ImageInstruction;
use ir_core::{AtomicOp, Port, Space, Type, Varying};
use smallvec::SmallVec;

use crate::Lanes;
use crate::layout::Right;

/// Where the host finds an argument or leaves a result. Offsets are into the worker's storage.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Immediate(u32),
    Scalar(u32),
    Vector(u32),
}

/// What the code does with an access once the host has served it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    /// It goes on at a pointer plus [`Transfer::offsets`].
    Span,
    /// It goes on at a pointer plus a vector of offsets, which is the second result.
    Lanes,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Load,
    Store,
    /// An atomic. The code repeats it on the bounce area, and so finds the old ones.
    Update(AtomicOp),
}

/// An access that is not wholly inside one bound range.
///
/// The host checks each element, and points the code at the bounce area: there a load finds its
/// data, and a store does no harm. The arguments are the two halves of the base, the offset, the
/// active lanes, and the words to store.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub(crate) space: Space,
    /// Added to the offset.
    pub(crate) displacement: u32,
    /// Added to the offset in each lane.
    pub(crate) offsets: Lanes,
    pub(crate) bytes: u32,
    pub(crate) element_bytes: u32,
    pub(crate) direction: Direction,
    /// Whether a load or store must move each element in one step.
    pub(crate) is_atomic: bool,
    /// Whether some lanes may be idle.
    pub(crate) is_masked: bool,
    pub(crate) reply: Reply,
    pub(crate) memo: Option<Memo>,
}

/// Asks the host to note the buffer of a device address, so that the code can find it next time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Memo {
    /// Where its [`Recent`](crate::layout::Recent) is.
    pub(crate) recent: u32,
    pub(crate) right: Right,
    /// The bytes that the code touches at each address.
    pub(crate) reach: u32,
}

/// An atomic that the code cannot do. The arguments are as for a [`Transfer`], and the results are the old words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Atomic {
    pub(crate) op: AtomicOp,
    pub(crate) ty: Type,
    pub(crate) space: Space,
    pub(crate) displacement: u32,
}

/// An input of a vertex or fragment shader.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Input {
    Flat(Port),
    Interpolated(Varying),
}

#[derive(Clone, Debug)]
pub(crate) enum Request {
    /// The fuel has run out: should the code go on?
    Poll,
    Transfer(Transfer),
    Atomic(Atomic),
    /// The [`SlotEntry`](crate::layout::SlotEntry) of what follows a uniform device address.
    Resolve,
    /// The size of the range in each lane's slot.
    BufferSize,
    /// The arguments are the instruction's scalars, then the lanes to run it in.
    Image {
        instruction: Box<ImageInstruction>,
        samples: bool,
    },
    /// Starts a subgroup of a draw. The results are the lanes that exist, the helpers, and these.
    Begin(Vec<Input>),
    /// Ends it. The arguments are these outputs, then the lanes that write them.
    End(Vec<Port>),
    InterpolateAt(Varying),
    SamplePosition,
}

/// One place in the code that makes a request.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) request: Request,
    pub(crate) arguments: SmallVec<[Place; 8]>,
    pub(crate) results: SmallVec<[u32; 4]>,
}

impl Site {
    /// The number of the site that every poll shares.
    pub(crate) const POLL: u32 = 0;

    pub(crate) fn new(request: Request) -> Self {
        Self {
            request,
            arguments: SmallVec::new(),
            results: SmallVec::new(),
        }
    }
}
