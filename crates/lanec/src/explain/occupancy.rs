//! What limits occupancy, and what would raise it.

use super::counted;
use crate::target::Occupancy;

/// Sentences for the reader.
pub(super) fn advice(model: &Occupancy) -> Vec<String> {
    let used: Vec<_> = model
        .resources
        .iter()
        .map(|resource| resource.used)
        .collect();
    let waves = (model.waves)(&used);
    // The waves with `amount` of one resource, and `others` of the rest.
    let with = |others: &[u32], index: usize, amount: u32| {
        let mut amounts = others.to_vec();
        amounts[index] = amount;
        (model.waves)(&amounts)
    };
    let least: Vec<_> = used.iter().map(|&used| used.min(1)).collect();
    let gains = |others: &[u32]| -> Vec<String> {
        let gain = |(index, &used): (usize, &u32)| {
            let amount = (1..used).rfind(|&amount| with(others, index, amount) > waves)?;
            let (name, fewer) = (model.resources[index].name, used - amount);
            let gained = counted(with(others, index, amount), "wave");
            (with(others, index, used) <= waves).then(|| {
                format!(
                    "It uses {used} {name}. {fewer} fewer, which is {amount}, would allow {gained}."
                )
            })
        };
        used.iter().enumerate().filter_map(gain).collect()
    };
    let mut lines = vec![format!(
        "A {} holds {waves} of at most {} waves.",
        model.unit, model.most
    )];
    let (alone, together) = (gains(&used), gains(&least));
    if !alone.is_empty() {
        lines.extend(alone);
    } else if !together.is_empty() {
        lines.push("Several things limit it, and all of them must shrink.".to_owned());
        lines.extend(together);
    } else if waves < model.most {
        lines.push("The workgroup's size limits it: only whole workgroups fit.".to_owned());
    }
    let (name, limit) = (model.resources[0].name, model.resources[0].limit);
    if let Some(amount) = (used[0]..=limit).find(|&amount| with(&used, 0, amount) < waves) {
        lines.push(format!(
            "With {amount} {name} or more, it would lose a wave."
        ));
    }
    lines
}

#[cfg(test)]
mod tests {
    use backend_aco::isa::{Isa, Target, Wave, Workgroup};

    use super::*;

    fn on_gfx900(vgprs: u32, lds_bytes: u32) -> String {
        let workgroup = Workgroup {
            invocations: 256,
            lds_bytes,
            ..Workgroup::default()
        };
        let isa = Isa::new(Target::Gfx900, Wave::W64);
        advice(&Occupancy::amd(isa, vgprs, 16, workgroup)).join(" ")
    }

    #[test]
    fn it_names_what_limits_and_what_would_gain_a_wave() {
        assert_eq!(
            on_gfx900(66, 0),
            "A SIMD holds 3 of at most 10 waves. It uses 66 VGPRs. 2 fewer, which is 64, would allow \
             4 waves. With 85 VGPRs or more, it would lose a wave."
        );
        assert!(on_gfx900(8, 20000).contains("bytes of LDS. 3616 fewer, which is 16384"));
        assert!(on_gfx900(66, 20000).contains("all of them must shrink"));
    }
}
