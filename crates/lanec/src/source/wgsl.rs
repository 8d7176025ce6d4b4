//! WGSL, through naga.

use std::path::Path;

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use spirv_in::{SpecKey, SpecValue};

use super::Choices;
use super::depth::{MAX_DEPTH, too_deep};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::files;

const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Enough for naga to recurse to [`MAX_DEPTH`], even unoptimised.
pub(crate) const STACK_BYTES: usize = 128 << 20;

pub(super) fn translate(path: &Path, choices: &Choices) -> Result<Vec<u8>> {
    let source = super::text(&files::read(path, MAX_SOURCE_BYTES)?);
    let name = path.to_string_lossy();
    if let Some(line) = too_deep(&source) {
        return Err(Error::Source(format!(
            "line {line}: an expression or a chain of `else` is over the limit of {MAX_DEPTH} levels"
        )));
    }
    let words = std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || to_words(&source, &name, choices));
        let ended = thread.map_err(|_| Error::OutOfMemory(STACK_BYTES))?.join();
        let words = ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        words.map_err(|report| Error::Source(format!("invalid WGSL\n{}", report.trim_end())))
    })?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn to_words(source: &str, name: &str, choices: &Choices) -> Result<Vec<u32>, String> {
    let module = naga::front::wgsl::parse_str(source);
    let module = module.map_err(|error| error.emit_to_string_with_path(source, name))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    let info = info.map_err(|error| error.emit_to_string_with_path(source, name))?;
    let entry = entry_point(&module, choices.entry.as_deref())?;
    let (module, info) = pipeline_constants::process_overrides(
        &module,
        &info,
        Some((entry.stage, &entry.name)),
        &overrides(&module, choices)?,
    )
    .map_err(|error| error.to_string())?;
    let index = match choices.unclamped {
        true => BoundsCheckPolicy::Unchecked,
        false => BoundsCheckPolicy::Restrict,
    };
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
        // lanec checks buffers and images itself.
        bounds_check_policies: BoundsCheckPolicies {
            index,
            ..BoundsCheckPolicies::default()
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        force_loop_bounding: false,
        debug_info: Some(spv::DebugInfo {
            source_code: source,
            file_name: name,
            language: spv::SourceLanguage::WGSL,
        }),
        ..spv::Options::default()
    };
    let pipeline = spv::PipelineOptions {
        shader_stage: entry.stage,
        entry_point: entry.name.clone(),
    };
    spv::write_vec(&module, &info, &options, Some(&pipeline)).map_err(|error| error.to_string())
}

fn entry_point<'a>(
    module: &'a naga::Module,
    name: Option<&str>,
) -> Result<&'a naga::EntryPoint, String> {
    let all = &module.entry_points;
    let names: Vec<_> = all.iter().map(|entry| entry.name.as_str()).collect();
    let names = names.join(", ");
    match (name, &all[..]) {
        (_, []) => Err("it has no entry point".to_owned()),
        (None, [only]) => Ok(only),
        (None, _) => Err(format!(
            "choose one of its entry points with --entry: {names}"
        )),
        (Some(name), _) => (all.iter().find(|entry| entry.name == name))
            .ok_or_else(|| format!("it has no entry point {name:?}, only {names}")),
    }
}

/// The constants as naga takes them: each an f64, under its id if it has one.
fn overrides(module: &naga::Module, choices: &Choices) -> Result<PipelineConstants, String> {
    let mut constants = PipelineConstants::default();
    for (key, value) in &choices.constants {
        let mut declared = module.overrides.iter().map(|(_, declared)| declared);
        let declared = match key {
            SpecKey::Id(id) => match declared.find(|d| d.id.map(u32::from) == Some(*id)) {
                Some(declared) => declared,
                None => continue,
            },
            SpecKey::Name(name) => (declared.find(|d| d.name.as_ref() == Some(name)))
                .ok_or_else(|| format!("it has no override {key}"))?,
        };
        let element = match module.types[declared.ty].inner.scalar() {
            Some(naga::Scalar::F16) => Element::F16,
            Some(naga::Scalar::F32) => Element::F32,
            Some(naga::Scalar::F64) => Element::F64,
            Some(naga::Scalar::I32) => Element::I32,
            _ => Element::U32,
        };
        let bits = match value {
            SpecValue::Bits(bits) => bits & element.ty().mask(),
            SpecValue::Literal(text) => {
                element.parse(text).map_err(|why| format!("{key}: {why}"))?
            }
        };
        let name = declared
            .id
            .map(|id| id.to_string())
            .or(declared.name.clone());
        constants.extend(name.map(|name| (name, element.value(bits))));
    }
    Ok(constants)
}
