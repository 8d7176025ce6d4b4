//! The shader of a job or of a SPIR-V file, with its specialization.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Result, bail};
use lanec::job::Job;
use spirv_in::{SpecKey, SpecValue};

use crate::reflect::Module;
use crate::report::Skip;

#[derive(Default)]
pub(crate) struct Source {
    pub(crate) module: Module,
    pub(crate) entry: Option<String>,
    /// Raw bits by `SpecId`.
    pub(crate) spec: BTreeMap<u32, u64>,
    pub(crate) job: Option<Job>,
}

pub(crate) fn is_job(path: &Path) -> bool {
    (path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

impl Source {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        if !is_job(path) {
            return Ok(Module::load(path)?.into());
        }
        let job = Job::open(path)?;
        let lanec::target::Module { spirv, options } = job.module()?;
        let raw_bits = |constant| match constant {
            (SpecKey::Id(id), SpecValue::Bits(bits)) => Ok((id, bits)),
            (key, _) => bail!(Skip(format!("{key} is not given as raw bits under an id"))),
        };
        Ok(Self {
            module: Module::parse(ash::util::read_spv(&mut Cursor::new(spirv))?)?,
            entry: options.entry,
            spec: options
                .specialization
                .into_iter()
                .map(raw_bits)
                .collect::<Result<_>>()?,
            job: Some(job),
        })
    }

    pub(crate) fn subgroup_size(&self) -> Option<u32> {
        self.job.as_ref()?.subgroup_size()
    }
}

impl From<Module> for Source {
    fn from(module: Module) -> Self {
        Self {
            module,
            ..Self::default()
        }
    }
}
