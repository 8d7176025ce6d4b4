//! What a driver tells about compiled code, through `VK_KHR_pipeline_executable_properties`.

use anyhow::{Context, Result};
use ash::khr::pipeline_executable_properties as extension;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format};
use serde_json::{Map, Value, json};

use crate::device::Device;
use crate::driver::Target;

pub(crate) struct Executable {
    api: extension::Device,
    info: vk::PipelineExecutableInfoKHR<'static>,
    wave_size: u64,
}

impl Executable {
    /// The pipeline's first executable, which is the shader proper.
    pub(crate) fn of(device: &Device, pipeline: vk::Pipeline) -> Result<Self> {
        let api = extension::Device::new(&device.instance, &device.raw);
        let all = unsafe {
            api.get_pipeline_executable_properties(
                &vk::PipelineInfoKHR::default().pipeline(pipeline),
            )?
        };
        let wave_size = all
            .first()
            .context("the driver compiled nothing")?
            .subgroup_size
            .into();
        Ok(Self {
            api,
            info: vk::PipelineExecutableInfoKHR::default().pipeline(pipeline),
            wave_size,
        })
    }

    /// The statistics under the names and in the units of `lanec --json`, and as the driver gives them.
    pub(crate) fn figures(&self, target: Target) -> Result<Value> {
        let raw = self.statistics()?;
        let get = |name: &str| {
            raw.get(name)
                .and_then(Value::as_u64)
                .with_context(|| format!("no statistic {name}"))
        };
        if target == Target::G13g {
            return Ok(json!({
                "instructions": get("Instructions")?,
                "code_bytes": null, // This and `preamble_bytes` come from the listing.
                "preamble_instructions": get("Preamble instructions")?,
                "preamble_bytes": null,
                "gprs": get("GPRs")?,
                "spills": get("Spills")?,
                "scratch_bytes": get("Scratch")?,
                "waves": get("Threads")? / self.wave_size,
                "wave_size": self.wave_size,
                "raw": raw,
            }));
        }
        // From gfx10 on, RADV counts a 64-lane wave as two.
        let counted_as = if matches!(target, Target::Gfx803 | Target::Gfx900) {
            1
        } else {
            self.wave_size / 32
        };
        Ok(json!({
            "instructions": get("Instructions")?,
            "code_bytes": get("Code size")?,
            "vgprs": get("VGPRs")?,
            "sgprs": get("SGPRs")?,
            "spills": get("Spilled VGPRs")? + get("Spilled SGPRs")?,
            "scratch_bytes": get("Scratch size")? / self.wave_size,
            "lds_bytes": get("LDS size")?,
            "waves": get("Subgroups per SIMD")? / counted_as,
            "wave_size": self.wave_size,
            "raw": raw,
        }))
    }

    fn statistics(&self) -> Result<Map<String, Value>> {
        let statistics = unsafe { self.api.get_pipeline_executable_statistics(&self.info)? };
        let pairs = statistics.iter().map(|statistic| {
            // SAFETY: `format` says which member is set.
            let value = unsafe {
                match statistic.format {
                    Format::BOOL32 => json!(statistic.value.b32),
                    Format::INT64 => json!(statistic.value.i64),
                    Format::UINT64 => json!(statistic.value.u64),
                    _ => json!(statistic.value.f64),
                }
            };
            Ok((
                statistic.name_as_c_str()?.to_string_lossy().into_owned(),
                value,
            ))
        });
        pairs.collect()
    }

    /// RADV's listing. Honeykrisp offers none this way.
    pub(crate) fn assembly(&self) -> Result<String> {
        let mut forms = unsafe {
            self.api
                .get_pipeline_executable_internal_representations(&self.info)?
        };
        let form = forms
            .iter_mut()
            .find(|form| form.name_as_c_str() == Ok(c"Assembly"))
            .context("no assembly")?;
        let mut text = vec![0u8; form.data_size];
        form.p_data = text.as_mut_ptr().cast();
        let fill = self
            .api
            .fp()
            .get_pipeline_executable_internal_representations_khr;
        unsafe {
            fill(
                self.api.device(),
                &self.info,
                &mut (forms.len() as u32),
                forms.as_mut_ptr(),
            )
            .result()?
        };
        Ok(String::from_utf8_lossy(&text)
            .trim_end_matches('\0')
            .to_owned())
    }
}
