//! The note from which a runtime learns a kernel's arguments and needs.

use serde::Serialize;

use super::{Code, Kernel};

/// What a kernel argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentKind {
    ByValue,
}

/// A range of the kernel-argument block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Argument {
    #[serde(rename = ".name", skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub kind: ArgumentKind,
}

impl Kernel {
    /// The note that describes the code object, in MessagePack.
    pub(super) fn metadata(&self, code: &Code, symbol: &str) -> Vec<u8> {
        let (isa, statistics) = (code.isa, code.statistics);
        let kernel = KernelMetadata {
            name: &self.name,
            symbol,
            arguments: &self.arguments,
            kernarg_bytes: self.kernarg_bytes,
            kernarg_alignment: 16,
            lds_bytes: code.workgroup.lds_bytes,
            scratch_bytes: self.scratch_bytes,
            workgroup_size: self.workgroup_size,
            invocations: self.workgroup_size.iter().product(),
            has_uniform_workgroups: 1,
            sgprs: statistics.used_sgprs,
            vgprs: statistics.used_vgprs,
            spilled_sgprs: self.spilled_sgprs,
            spilled_vgprs: self.spilled_vgprs,
            uses_dynamic_stack: false,
            wgp_mode: isa.is_rdna().then_some(code.workgroup.wgp_mode.into()),
            wave_size: isa.wave.lanes(),
        };
        let xnack = if isa.target.has_xnack() {
            ":xnack-"
        } else {
            ""
        };
        let metadata = Metadata {
            kernels: [kernel],
            target: format!("amdgcn-amd-amdhsa--{}{xnack}", isa.target),
            version: [1, 2],
        };
        let mut bytes = Vec::with_capacity(1024);
        rmp_serde::encode::write_named(&mut bytes, &metadata).expect("plain data serializes");
        bytes
    }
}

#[derive(Serialize)]
struct Metadata<'a> {
    #[serde(rename = "amdhsa.kernels")]
    kernels: [KernelMetadata<'a>; 1],
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.version")]
    version: [u32; 2],
}

#[derive(Serialize)]
struct KernelMetadata<'a> {
    #[serde(rename = ".name")]
    name: &'a str,
    #[serde(rename = ".symbol")]
    symbol: &'a str,
    #[serde(rename = ".args")]
    arguments: &'a [Argument],
    #[serde(rename = ".kernarg_segment_size")]
    kernarg_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    kernarg_alignment: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    workgroup_size: [u32; 3],
    #[serde(rename = ".max_flat_workgroup_size")]
    invocations: u32,
    #[serde(rename = ".uniform_work_group_size")]
    has_uniform_workgroups: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".sgpr_spill_count")]
    spilled_sgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: u32,
    #[serde(rename = ".uses_dynamic_stack")]
    uses_dynamic_stack: bool,
    #[serde(
        rename = ".workgroup_processor_mode",
        skip_serializing_if = "Option::is_none"
    )]
    wgp_mode: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    wave_size: u32,
}
