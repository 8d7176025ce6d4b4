//! How many waves a GPU holds at once, as a function of what a shader uses.

use backend_aco::isa::{Isa, Workgroup};
use backend_agx::limits::resident_threads;

/// Something that waves compete for.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    /// Its units, such as `VGPRs`.
    pub name: &'static str,
    pub used: u32,
    /// The most that a shader can use.
    pub limit: u32,
}

/// What decides a shader's occupancy.
pub struct Occupancy {
    pub resources: Vec<Resource>,
    /// The waves that fit, given an amount of each resource.
    pub waves: Box<Model>,
    /// The waves that the hardware has room for.
    pub most: u32,
    /// What holds them.
    pub unit: &'static str,
}

type Model = dyn Fn(&[u32]) -> u32;

fn resource(name: &'static str, used: u32, limit: u32) -> Resource {
    Resource { name, used, limit }
}

impl Occupancy {
    /// The register counts are before rounding, and `sgprs` includes the extra ones.
    pub fn amd(isa: Isa, vgprs: u32, sgprs: u32, workgroup: Workgroup) -> Self {
        let waves = move |used: &[u32]| {
            let by_registers = isa.waves_for_registers(used[0], used[1]);
            let lds_bytes = used[2];
            isa.occupancy(
                by_registers,
                Workgroup {
                    lds_bytes,
                    ..workgroup
                },
            )
        };
        Self {
            resources: vec![
                resource("VGPRs", vgprs, Isa::MAX_VGPRS),
                resource("SGPRs", sgprs, isa.max_sgprs()),
                resource("bytes of LDS", workgroup.lds_bytes, Isa::MAX_LDS_BYTES),
            ],
            waves: Box::new(waves),
            most: isa.max_waves(),
            unit: "SIMD",
        }
    }

    pub fn agx(halves: u32) -> Self {
        let waves = |used: &[u32]| resident_threads(used[0]) / backend_agx::isa::LANES as u32;
        let limit = backend_agx::limits::register_limit(1);
        Self {
            resources: vec![resource("register halves", halves, limit)],
            waves: Box::new(waves),
            most: waves(&[0]),
            unit: "core",
        }
    }
}
