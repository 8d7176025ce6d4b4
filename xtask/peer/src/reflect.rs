//! Reads from a SPIR-V module what a pipeline layout needs.
//!
//! `spirv-in` cannot serve: it lists only the bindings that are live after specialization, where
//! Vulkan wants all that the code names, and a shader that it refuses should still be measured.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ash::vk::DescriptorType;
use spirv::{Capability, Decoration, Dim, ExecutionModel, Op, StorageClass};

/// The length given to a descriptor array whose length is not a plain constant.
const OPEN_ARRAY_LENGTH: u32 = 64;

pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) model: ExecutionModel,
    function: u32,
}

impl Entry {
    pub(crate) fn stage(&self) -> String {
        match self.model {
            ExecutionModel::GLCompute => "compute".into(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}

pub(crate) struct Binding {
    pub(crate) kind: DescriptorType,
    pub(crate) count: u32,
}

/// Bindings by set and binding number.
pub(crate) type Bindings = BTreeMap<(u32, u32), Binding>;

#[derive(Default)]
pub(crate) struct Module {
    pub(crate) words: Vec<u32>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) has_push_constants: bool,
    /// Types and constants, each with the operands after its result id.
    definitions: HashMap<u32, (Op, Vec<u32>)>,
    decorations: HashMap<(u32, Decoration), u32>,
    /// Id, pointer type and storage class of each global variable.
    variables: Vec<(u32, u32, StorageClass)>,
    /// Every operand word in each function: a superset of the ids it uses.
    mentions: HashMap<u32, HashSet<u32>>,
    /// The type of each numeric specialization constant, by `SpecId`.
    spec_types: HashMap<u32, u32>,
}

impl Module {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let read = || Self::parse(ash::util::read_spv(&mut std::fs::File::open(path)?)?);
        read().with_context(|| path.display().to_string())
    }

    pub(crate) fn parse(words: Vec<u32>) -> Result<Self> {
        let mut module = Self::default();
        let mut function = None;
        let mut rest = words.get(5..).context("truncated header")?;
        while let Some(&first) = rest.first() {
            let length = (first >> 16) as usize;
            ensure!((1..=rest.len()).contains(&length), "truncated instruction");
            match (Op::from_u32(first & 0xffff), &rest[1..length], function) {
                (Some(Op::Function), &[_, id, ..], _) => function = Some(id),
                (_, operands, Some(id)) => module.mentions.entry(id).or_default().extend(operands),
                (Some(op), operands, None) => module.declare(op, operands),
                _ => {}
            }
            rest = &rest[length..];
        }
        module.words = words;
        Ok(module)
    }

    fn declare(&mut self, op: Op, operands: &[u32]) {
        match (op, operands) {
            (Op::Capability, &[value]) => self.capabilities.extend(Capability::from_u32(value)),
            (Op::EntryPoint, &[model, function, ref name @ ..]) => {
                let bytes = name.iter().flat_map(|word| word.to_le_bytes());
                let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
                let name = String::from_utf8_lossy(&bytes).into_owned();
                self.entries
                    .extend(ExecutionModel::from_u32(model).map(|model| Entry {
                        name,
                        model,
                        function,
                    }));
            }
            (Op::Decorate, &[id, decoration, ref value @ ..]) => {
                if let Some(decoration) = Decoration::from_u32(decoration) {
                    self.decorations
                        .insert((id, decoration), value.first().copied().unwrap_or(0));
                }
            }
            (Op::Variable, &[pointer, id, class, ..]) => {
                self.has_push_constants |= class == StorageClass::PushConstant as u32;
                self.variables
                    .extend(StorageClass::from_u32(class).map(|class| (id, pointer, class)));
            }
            (Op::SpecConstant, &[ty, id, ..]) => {
                self.spec_types.extend(
                    self.decoration(id, Decoration::SpecId)
                        .map(|spec_id| (spec_id, ty)),
                );
            }
            (Op::Constant, &[_, id, ref rest @ ..]) => {
                self.definitions.insert(id, (op, rest.to_vec()));
            }
            (_, &[id, ref rest @ ..]) if op.is_type() && op != Op::TypeForwardPointer => {
                self.definitions.insert(id, (op, rest.to_vec()));
            }
            _ => {}
        }
    }

    /// The one entry point with the given name and stage; `None` matches any.
    pub(crate) fn entry(&self, name: Option<&str>, stage: Option<&str>) -> Result<&Entry> {
        let fits = |entry: &&Entry| {
            name.is_none_or(|it| it == entry.name) && stage.is_none_or(|it| it == entry.stage())
        };
        match self.entries.iter().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            ref all => bail!("{} entry points match, not one", all.len()),
        }
    }

    /// The size in bytes of a specialization constant's value.
    pub(crate) fn spec_size(&self, spec_id: u32) -> usize {
        match self
            .spec_types
            .get(&spec_id)
            .and_then(|&ty| self.definition(ty))
        {
            Some((Op::TypeInt | Op::TypeFloat, &[bits, ..])) => bits as usize / 8,
            _ => 4,
        }
    }

    /// Every declared binding. Where variables share one, those that `entry` uses decide its type.
    pub(crate) fn bindings(&self, entry: &Entry) -> Result<Bindings> {
        let used = self.mentioned_from(entry.function);
        let mut variables = self.variables.clone();
        variables.sort_by_key(|(id, ..)| used.contains(id));
        let mut bindings = Bindings::new();
        for (id, pointer, class) in variables {
            let Some(number) = self.decoration(id, Decoration::Binding) else {
                continue;
            };
            let set = self.decoration(id, Decoration::DescriptorSet).unwrap_or(0);
            let mut binding = self.binding(pointer, class).with_context(|| {
                format!("set {set} binding {number} has no Vulkan descriptor type")
            })?;
            // A texture and a sampler at one binding are one combined descriptor.
            let halves = [DescriptorType::SAMPLER, DescriptorType::SAMPLED_IMAGE];
            if let Some(old) = bindings.get(&(set, number))
                && halves.contains(&binding.kind)
                && (old.kind == DescriptorType::COMBINED_IMAGE_SAMPLER
                    || halves.contains(&old.kind) && old.kind != binding.kind)
            {
                binding.kind = DescriptorType::COMBINED_IMAGE_SAMPLER;
            }
            bindings.insert((set, number), binding);
        }
        Ok(bindings)
    }

    fn binding(&self, pointer: u32, class: StorageClass) -> Option<Binding> {
        let (Op::TypePointer, &[_, pointee]) = self.definition(pointer)? else {
            return None;
        };
        let (ty, count) = match self.definition(pointee)? {
            (Op::TypeArray, &[element, length]) => (
                element,
                self.definition(length)
                    .and_then(|(_, value)| value.first().copied()),
            ),
            (Op::TypeRuntimeArray, &[element]) => (element, None),
            _ => (pointee, Some(1)),
        };
        let kind = match self.definition(ty)? {
            _ if class == StorageClass::StorageBuffer => DescriptorType::STORAGE_BUFFER,
            _ if self.decoration(ty, Decoration::BufferBlock).is_some() => {
                DescriptorType::STORAGE_BUFFER
            }
            _ if class == StorageClass::Uniform => DescriptorType::UNIFORM_BUFFER,
            (Op::TypeSampler, _) => DescriptorType::SAMPLER,
            (Op::TypeSampledImage, &[image]) => match self.image_kind(image)? {
                DescriptorType::SAMPLED_IMAGE => DescriptorType::COMBINED_IMAGE_SAMPLER,
                other => other,
            },
            (Op::TypeAccelerationStructureKHR, _) => DescriptorType::ACCELERATION_STRUCTURE_KHR,
            _ => self.image_kind(ty)?,
        };
        Some(Binding {
            kind,
            count: count.unwrap_or(OPEN_ARRAY_LENGTH),
        })
    }

    fn image_kind(&self, ty: u32) -> Option<DescriptorType> {
        let (Op::TypeImage, &[_, dim, _, _, _, sampled, ..]) = self.definition(ty)? else {
            return None;
        };
        Some(match (Dim::from_u32(dim)?, sampled) {
            (Dim::DimSubpassData, _) => DescriptorType::INPUT_ATTACHMENT,
            (Dim::DimBuffer, 2) => DescriptorType::STORAGE_TEXEL_BUFFER,
            (Dim::DimBuffer, _) => DescriptorType::UNIFORM_TEXEL_BUFFER,
            (_, 2) => DescriptorType::STORAGE_IMAGE,
            _ => DescriptorType::SAMPLED_IMAGE,
        })
    }

    fn mentioned_from(&self, function: u32) -> HashSet<u32> {
        let mut seen = HashSet::new();
        let mut pending = vec![function];
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(self.mentions.get(&id).into_iter().flatten());
            }
        }
        seen
    }

    fn definition(&self, id: u32) -> Option<(Op, &[u32])> {
        self.definitions
            .get(&id)
            .map(|(op, operands)| (*op, &operands[..]))
    }

    fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, decoration)).copied()
    }
}
