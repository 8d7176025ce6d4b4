//! Damaged modules give an error, or IR that passes the verifier.

use fastrand::Rng;
use spirv_in::{ErrorKind, Options};

use crate::assemble::translate;
use crate::control_flow::Program;

#[test]
fn changed_words_never_panic() {
    let mut rng = Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for original in (0..60)
        .map(|seed| Program::random(seed).bytes())
        .filter(|bytes| bytes.len() < 20_000)
    {
        for _ in 0..100 {
            let mut bytes = original.clone();
            let (words, _) = bytes.as_chunks_mut::<4>();
            let (from, to) = (rng.usize(..words.len()), rng.usize(5..words.len()));
            words[to] = words[from];
            match translate(&bytes, &Options::default()) {
                Ok(_) => accepted += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(
        accepted > 100 && refused > 100,
        "{accepted} accepted, {refused} refused"
    );
}

#[test]
fn every_prefix_is_refused() {
    let bytes = crate::assemble::Compute::of("Store %cell %c1").bytes();
    for length in 0..bytes.len() {
        let error = translate(&bytes[..length], &Options::default()).unwrap_err();
        let is_cut_word = length > 4 && length % 4 != 0;
        assert!(
            !is_cut_word || matches!(error.kind(), ErrorKind::Truncated(_)),
            "{length}: {error}"
        );
    }
}
