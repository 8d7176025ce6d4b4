//! Compiles a shader again for the images and samplers of a dispatch, and keeps the latest results.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ir_core::dispatch::ImageSlot;
use ir_core::{Function, Interface, Pipeline};

use crate::images::{self, SlotState};
use crate::program::{Program, Style};
use crate::{Error, Options, RunError};

/// For fewer invocations, compiling an image op takes longer than the host does to serve it.
const LEAST_INVOCATIONS: u64 = 1024;
const MOST_KEPT: usize = 16;

struct Variant {
    states: Vec<SlotState>,
    /// The first dispatch that wants it compiles it, and others wait for that.
    program: OnceLock<Result<Arc<Program>, Error>>,
}

pub(crate) struct Variants {
    /// The shader before it was optimised.
    function: Function,
    slots: Vec<usize>,
    validate: bool,
    force_spill: bool,
    /// The one that was used last is last.
    kept: Mutex<Vec<Arc<Variant>>>,
}

impl Variants {
    /// Gives nothing if the shader has no image op that would gain.
    pub(crate) fn new(function: &Function, options: &Options) -> Option<Self> {
        let slots = images::fixed_slots(function);
        (!slots.is_empty()).then(|| Self {
            function: function.clone(),
            slots,
            validate: options.validate,
            force_spill: options.force_spill,
            kept: Mutex::default(),
        })
    }

    /// The slots whose images a variant takes for buffers.
    pub(crate) fn slots(&self) -> &[usize] {
        &self.slots
    }

    /// Gives nothing if the dispatch is too small to pay for a variant, or that passes a limit.
    pub(crate) fn choose(
        &self,
        bound: &[ImageSlot],
        invocations: u64,
        interface: &Interface,
    ) -> Result<Option<Arc<Program>>, RunError> {
        if invocations < LEAST_INVOCATIONS && !self.force_spill {
            return Ok(None);
        }
        let variant = self.find(
            self.slots
                .iter()
                .map(|&slot| SlotState::new(slot, bound))
                .collect(),
        );
        match variant
            .program
            .get_or_init(|| self.compile(&variant.states, interface))
        {
            Ok(program) => Ok(Some(Arc::clone(program))),
            Err(Error::TooLarge { .. } | Error::Size(_)) => Ok(None),
            Err(error) => Err(RunError::Compile(error.to_string())),
        }
    }

    fn find(&self, states: Vec<SlotState>) -> Arc<Variant> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let variant = match kept.iter().position(|variant| variant.states == states) {
            Some(index) => kept.remove(index),
            None => Arc::new(Variant {
                states,
                program: OnceLock::new(),
            }),
        };
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        kept.push(Arc::clone(&variant));
        variant
    }

    fn compile(&self, states: &[SlotState], interface: &Interface) -> Result<Arc<Program>, Error> {
        let (mut function, mut pipeline) = (self.function.clone(), Pipeline::new(self.validate));
        pipeline.try_run("inline-images", &mut function, |function| {
            images::inline(function, states)
        })?;
        let style = match (self.force_spill, states.iter().any(SlotState::blends)) {
            (true, _) => Style::Stressed,
            (_, true) => Style::Interleaved,
            _ => Style::Usual,
        };
        Program::compile(function, interface, style, &mut pipeline).map(Arc::new)
    }
}
