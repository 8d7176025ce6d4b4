//! Mesa's drivers, and the environment in which each one loads.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Target {
    Gfx803,
    Gfx900,
    Gfx1010,
    Gfx1030,
    Gfx1100,
    Gfx1201,
    G13g,
}

#[derive(clap::Args)]
pub(crate) struct Gpu {
    #[arg(long)]
    pub(crate) target: Target,
    /// Lanes in a wave [default: the driver's choice]
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|lanes| lanes.parse::<u32>()))]
    pub(crate) wave: Option<u32>,
}

/// Where Mesa is installed, in Debian's layout.
#[derive(clap::Args)]
pub(crate) struct Mesa {
    /// The root of the file system that holds Mesa's Vulkan drivers and DRM shims
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "MESA_ROOT",
        default_value = "/"
    )]
    mesa_root: PathBuf,
}

impl Mesa {
    /// A command that starts this program with that root's loader, libraries and driver `icd`.
    fn launch(&self, icd: &str, shim: Option<&str>) -> Result<Command> {
        let usr = std::path::absolute(&self.mesa_root)?.join("usr");
        let installed = |path: PathBuf, package| {
            ensure!(
                path.exists(),
                "{} does not exist; install {package} or pass --mesa-root",
                path.display()
            );
            Ok(path)
        };
        let libraries = usr.join("lib/x86_64-linux-gnu");
        let driver = installed(
            usr.join(format!("share/vulkan/icd.d/{icd}_icd.json")),
            "mesa-vulkan-drivers",
        )?;
        let mut command = Command::new(libraries.join("ld-linux-x86-64.so.2"));
        command.arg("--library-path").arg(&libraries);
        if let Some(shim) = shim {
            let shim = libraries.join(format!("lib{shim}_noop_drm_shim.so"));
            command
                .arg("--preload")
                .arg(installed(shim, "mesa-drm-shim")?);
        }
        command
            .arg(std::env::current_exe()?)
            .env("VK_DRIVER_FILES", driver)
            .env("VK_LOADER_LAYERS_DISABLE", "~all~")
            .env("VK_ENABLE_PIPELINE_CACHE", "false")
            .env("MESA_SHADER_CACHE_DISABLE", "true");
        Ok(command)
    }

    pub(crate) fn lavapipe(&self, threads: Option<u32>) -> Result<Command> {
        let mut command = self.launch("lvp", None)?;
        command.envs(threads.map(|threads| ("LP_NUM_THREADS", threads.to_string())));
        Ok(command)
    }
}

impl Gpu {
    pub(crate) fn command(&self, mesa: &Mesa) -> Result<Command> {
        let (chip, waves): (_, &[u32]) = match self.target {
            Target::Gfx803 => (Some("polaris10"), &[64]),
            Target::Gfx900 => (Some("vega10"), &[64]),
            Target::Gfx1010 => (Some("navi10"), &[32, 64]),
            Target::Gfx1030 => (Some("navi21"), &[32, 64]),
            Target::Gfx1100 => (Some("navi31"), &[32, 64]),
            Target::Gfx1201 => (Some("gfx1201"), &[32, 64]),
            Target::G13g => (None, &[32]),
        };
        ensure!(
            self.wave.is_none_or(|wave| waves.contains(&wave)),
            "the target lacks that wave size"
        );
        let Some(chip) = chip else {
            return mesa.launch("asahi", Some("asahi"));
        };
        let waves = if self.wave == Some(32) {
            "cswave32,pswave32,gewave32"
        } else {
            ""
        };
        let mut command = mesa.launch("radeon", Some("amdgpu"))?;
        if self.target == Target::Gfx803 {
            // The chip has 16-bit floats, but RADV hides them by default and prints a notice when told otherwise.
            command
                .env("radv_enable_float16_gfx8", "true")
                .env("MESA_DEBUG", "silent");
        }
        // `nonggc` keeps primitive culling, which is no part of the source, out of vertex shaders.
        command
            .env("MESA_VK_IGNORE_CONFORMANCE_WARNING", "true")
            .env("AMDGPU_GPU_ID", chip)
            .env("RADV_DEBUG", "nocache,nonggc")
            .env("RADV_PERFTEST", waves);
        Ok(command)
    }
}
