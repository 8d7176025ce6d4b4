//! `kernels/lanes.cl`.

use super::{check, check_both, integers, kernels, run};

#[test]
fn lanes_exchange_values() {
    let cases = integers();
    check("lanes", &cases, |row, isa, index| {
        let size = isa.wave.lanes() as usize;
        let (wave, lane) = (&cases[index / size * size..][..size], index % size);
        let (a, b) = (
            |lane: usize| wave[lane][0] as u32,
            |lane: usize| wave[lane][1] as u32,
        );
        let (own, first, column) = (b(lane), lane & !15, lane % 16);
        row.words([lane as u32]);
        row.longs([(0..size).map(|lane| u64::from(a(lane) & 1) << lane).sum()]);
        row.words(
            [
                19,
                b(0) as usize % 32,
                lane & 32 | own as usize & 31,
                lane ^ 5,
                lane ^ 9,
                lane ^ 3,
                lane ^ 2,
            ]
            .map(a),
        );
        row.words([
            if column < 13 { a(lane + 3) } else { own },
            if column >= 2 { a(lane - 2) } else { 0 },
        ]);
        let is_enabled = lane / 16 % 2 == 0 && (4..12).contains(&column);
        row.words([
            if is_enabled {
                a(first + (column + 11) % 16)
            } else {
                own
            },
            a(lane ^ 15),
            a(lane ^ 7),
        ]);
        row.words([own.wrapping_add(if column > 0 { a(lane - 1) } else { 0 })]);

        let is_active = |lane: &usize| b(*lane) & 2 != 0;
        let before = || (0..lane).filter(is_active).map(a);
        row.words(match is_active(&lane) {
            true => [
                before().next().unwrap_or(a(lane)),
                before().fold(0, u32::wrapping_add),
                before().fold(0, u32::max),
            ],
            false => [0; 3],
        });
        if isa.is_rdna() {
            row.words([first + 3, lane ^ 6, lane ^ 7, lane ^ 15, lane ^ 16].map(a));
        } else {
            row.words([lane.checked_sub(1).map_or(own, a), a((lane + 1) % 64)]);
            row.words([
                if lane & 16 != 0 { a(first - 1) } else { own },
                if lane >= 32 { a(31) } else { own },
            ]);
        }
    });
}

#[test]
fn divergent_and_uniform_flow() {
    check_both("flow", &integers(), |row, case| {
        let [a, b, mut state] = case.map(|input| input as u32);
        let (mut n, mut steps, mut stored) = (a % 97 + 1, 0, 0);
        while n != 1 {
            n = if n % 2 == 1 { 3 * n + 1 } else { n / 2 };
            let arm = n.wrapping_add(b) % 5;
            match arm {
                0 => (state, stored) = (state.wrapping_add(n), n),
                1 => state = (state ^ b).wrapping_mul(3),
                2 => state = state.wrapping_mul(3),
                3 => {
                    state = (0..n % 4).fold(state, |state, k| state.wrapping_mul(5).wrapping_add(k))
                }
                _ => {}
            }
            if !matches!(arm, 1 | 2) && state % 61 == 0 {
                break;
            }
            steps += 1;
        }
        row.words([steps, state, stored]);
    });
}

#[test]
fn each_invocation_runs_once_with_its_ids() {
    for kernel in kernels("ids") {
        let (output, _) = run(&kernel, &[], [2, 3, 4], [5, 3, 7]).unwrap();
        let ids = (0..10 * 9 * 28).map(|at| (at % 10) | (at / 10 % 9) << 8 | (at / 90) << 16);
        assert!(
            ids.chain([0]).zip(output).all(|(id, word)| id == word),
            "{:?}",
            kernel.isa()
        );
    }
}
