//! Entry points, and the choice of one.

use super::Module;
use crate::binary::{Id, Instruction};
use crate::error::{ErrorKind, MAX_CHOICES, Result, ensure};
use ir_core::Stage;
use spirv::ExecutionModel;

pub(crate) struct EntryPoint {
    pub name: String,
    pub model: ExecutionModel,
    pub function: Id,
    /// The global variables that it lists.
    pub interface: Vec<Id>,
}

impl EntryPoint {
    pub(super) fn read(instruction: Instruction<'_>) -> Result<Self> {
        let name_words = instruction.string_bytes(2).len() / 4 + 1;
        let interface = instruction.rest(2 + name_words);
        Ok(Self {
            model: instruction.enumerant(0, ExecutionModel::from_u32)?,
            function: instruction.id(1)?,
            name: instruction.string(2),
            interface: interface.iter().copied().map(Id).collect(),
        })
    }

    pub(crate) fn stage(&self) -> Option<Stage> {
        match self.model {
            ExecutionModel::GLCompute => Some(Stage::Compute),
            ExecutionModel::Vertex => Some(Stage::Vertex),
            ExecutionModel::Fragment => Some(Stage::Fragment),
            _ => None,
        }
    }

    /// Stages may share a name, so `name` may end in a colon and the stage.
    fn is_called(&self, name: &str) -> bool {
        name.strip_prefix(&self.name).is_some_and(|rest| {
            rest.is_empty()
                || self
                    .stage()
                    .is_some_and(|stage| rest == format!(":{stage}"))
        })
    }
}

impl Module<'_> {
    /// The entry point called `name`, or the only one.
    pub(crate) fn entry_point(&self, name: Option<&str>) -> Result<&EntryPoint> {
        ensure!(
            !self.entry_points.is_empty(),
            "the module has no entry point"
        );
        let mut matches = self
            .entry_points
            .iter()
            .filter(|entry| name.is_none_or(|name| entry.is_called(name)));
        let problem = match (matches.next(), matches.next(), name) {
            (Some(entry), None, _) => return Ok(entry),
            (None, _, Some(name)) => format!("no entry point is called {name:?}"),
            (_, _, Some(name)) => {
                format!(
                    "several entry points are called {name:?}, so add the stage, as in \"main:vertex\""
                )
            }
            (_, _, None) => "name an entry point".to_owned(),
        };
        let choices: Vec<_> = (self.entry_points.iter().take(MAX_CHOICES))
            .map(|entry| format!("{:?} ({:?})", entry.name, entry.model))
            .collect();
        let message = format!("{problem}; the module has {}", choices.join(", "));
        Err(ErrorKind::BadOption(message).into())
    }
}
