//! Shaders that try to leave their memory.

use backend_cpu::dispatch::{BindError, BoundImage, BufferRange, Descriptor, Image, Sampler};
use backend_cpu::{Dispatch, Error, RunError};
use ir_core::{
    Access, AccessFlags, AtomicOp, BindingKind, Builder, Dim, Hint, ImageAccess, ImageArgs,
    ImageFlags, Op, Space, Type, Value, build,
};

use crate::{
    BARRIER, array, bound, input, kernel, output, push_constant, run, shader, to_bytes, to_words,
    try_kernel, words,
};

/// Every small offset either way, and those around each power of two.
fn wild_offsets() -> impl Iterator<Item = u32> {
    let near = |center: u32| (-40..40).map(move |step| center.wrapping_add_signed(step));
    (-6000..6000)
        .step_by(3)
        .map(i32::cast_unsigned)
        .chain((12..32).flat_map(move |bit| near(1 << bit)))
}

/// Offsets that are uniform, adjacent, spread either way, and unknown.
fn offsets(b: &mut Builder) -> [Value; 5] {
    let (id, first) = (b.local_id(0), push_constant(b, 0));
    let [adjacent, up, down] =
        [4, 28, -28].map(|step| build!(b, (iadd first (imul (lane_id) step))));
    [
        first,
        adjacent,
        up,
        down,
        build!(b, (xor first (imul id 0x0101_0104))),
    ]
}

/// The frames hold code addresses and the arena holds bounds, so a stray store would soon show.
#[test]
fn wild_indices_stay_in_the_shaders_own_storage() {
    let kernel = kernel(32, |b| {
        let (id, junk) = (b.local_id(0), push_constant(b, 1));
        let (kept, mut sum) = (input(b, id), b.u32(0));
        let quad = b.tuple(&[junk; 4]);
        for space in [Space::Shared, Space::Private] {
            let array = array(b, space, 256);
            for offset in offsets(b) {
                for displacement in [0, 316, -316_i32 as u32, 1 << 20] {
                    let access = words(space).advanced(displacement);
                    b.store(access, array, offset, quad);
                    if space == Space::Shared {
                        b.atomic(AtomicOp::Add, access, array, offset, junk);
                        b.atomic(AtomicOp::Exchange, access, array, offset, junk);
                    }
                    b.barrier(BARRIER);
                    sum = build!(b, (xor sum (load {Type::I32} access array offset)));
                }
                sum = build!(b, (xor sum (load {Type::I32} {words(Space::Push)} 0 offset)));
            }
        }
        output(b, id, kept);
        let after = b.iadd(id, 32);
        output(b, after, sum);
    });
    let kept: Vec<u32> = (100..132).collect();
    for offset in wild_offsets() {
        assert_eq!(
            run(&kernel, 1, &[offset, 0xdead_beef], &kept, 64)[..32],
            kept
        );
    }
}

#[test]
fn a_wide_load_that_starts_before_shared_memory_finds_the_rest() {
    let kernel = kernel(8, |b| {
        let (id, array) = (b.local_id(0), array(b, Space::Shared, 32));
        build!(b, (store {words(Space::Shared)} array (shl id 2) (iadd id 10)));
        b.barrier(BARRIER);
        let pair =
            build!(b, (load {Type::I32.tuple(2)} {words(Space::Shared)} array {input(b, id)}));
        let second = b.extract(pair, 1);
        output(b, id, second);
    });
    let offsets = [8, -4, 0, 24, -4, 4, 12, 16].map(i32::cast_unsigned);
    assert_eq!(
        run(&kernel, 1, &[], &offsets, 8),
        [13, 10, 11, 17, 10, 12, 14, 15]
    );
}

#[test]
fn wild_slots_and_offsets_write_only_writable_ranges() {
    let kernel = kernel(8, |b| {
        let (slot, junk) = (push_constant(b, 1), b.u32(0x0101_0101));
        for slot in [slot, build!(b, (iadd slot (lane_id)))] {
            for offset in offsets(b) {
                b.store(words(Space::Buffer), slot, offset, junk);
                b.atomic(AtomicOp::Add, words(Space::Buffer), slot, offset, junk);
                b.atomic(AtomicOp::Or, words(Space::Buffer), slot, offset, junk);
            }
        }
    });
    let mut memory = vec![0_u8; 1024];
    for slot in [0, 1, 2, 3, 1 << 28, u32::MAX] {
        for (round, offset) in wild_offsets().enumerate() {
            let (before, rest) = memory.split_at_mut(400 + round % 4);
            let push = to_bytes(&[offset, slot]);
            kernel
                .dispatch(&mut bound(
                    1,
                    &push,
                    &before[100..],
                    &mut rest[..100 - round % 4],
                ))
                .unwrap();
        }
    }
    assert!(
        memory[..400]
            .iter()
            .chain(&memory[500..])
            .all(|&byte| byte == 0)
    );
    assert!(memory[400..500].iter().any(|&byte| byte != 0));
}

#[test]
fn a_device_address_reaches_only_buffers_that_have_one() {
    const ADDRESS: u64 = 0x7000_0000_fff0;
    for per_lane in [false, true] {
        let kernel = kernel(8, |b| {
            let access = Access::new(Space::Device, 4);
            let (mut base, mut offset) = (
                b.load(Type::I64, words(Space::Push), 0, 0),
                build!(b, (shl (lane_id) 2)),
            );
            if per_lane {
                (base, offset) = (build!(b, (iadd base (zext offset {Type::I64}))), b.u32(0));
            }
            let more = build!(b, (iadd (load {Type::I32} access base offset) 1));
            b.store(access, base, offset, more);
        });
        let (mut memory, secret) = (vec![0_u8; 96], vec![0_u8; 64]);
        for address in [
            ADDRESS,
            ADDRESS - 16,
            ADDRESS + 24,
            ADDRESS + (1 << 32),
            0,
            secret.as_ptr().addr() as u64,
        ] {
            let push = address.to_le_bytes();
            let mut dispatch = bound(1, &push, &secret, &mut memory[32..64]);
            dispatch.buffers[1].address = Some(ADDRESS);
            kernel.dispatch(&mut dispatch).unwrap();
        }
        assert_eq!(
            to_words(&memory),
            [[0; 8], [2, 2, 2, 2, 1, 1, 2, 2], [0; 8]].as_flattened()
        );
        assert_eq!(secret, [0; 64]);
    }
}

/// The code remembers the buffer of its last address, which must widen no range and outlive no
/// dispatch.
#[test]
fn addresses_from_memory_find_each_buffer_and_nothing_else() {
    // The first buffer lies across a multiple of 2^32.
    const STARTS: [u64; 2] = [(5 << 32) - 16, 0x1000];
    let kernel = kernel(8, |b| {
        let access = Access::new(Space::Device, 4);
        let base = build!(b, (load {Type::I64} {words(Space::Buffer)} 0 (shl (workgroup_id 0) 3)));
        let base = build!(b, (iadd base (zext (shl (lane_id) 2) {Type::I64})));
        build!(b, (atomic {ir_core::AtomicOp::Add} access base 0 (u32 1)));
    });
    let distances = [0, 0, 4, -4, 16, 16, 1 << 32, 1 << 31, -(1 << 32), 32, 0];
    let addresses =
        STARTS.map(|start| distances.map(|distance| start.wrapping_add_signed(distance)));
    let addresses = addresses.as_flattened();
    let list: Vec<_> = addresses
        .iter()
        .flat_map(|address| address.to_le_bytes())
        .collect();
    let mut memories = [[0_u8; 64]; 2];
    for (start, memory) in STARTS.into_iter().zip(&mut memories) {
        let mut dispatch = bound(addresses.len() as u32, &[], &list, &mut memory[16..48]);
        dispatch.buffers[1].address = Some(start);
        kernel.dispatch(&mut dispatch).unwrap();
    }
    for memory in memories {
        assert_eq!(
            to_words(&memory),
            [0, 0, 0, 0, 4, 5, 5, 5, 7, 7, 7, 6, 0, 0, 0, 0]
        );
    }
}

fn with_private_array(invocations: u32, bytes: u32) -> Result<backend_cpu::Kernel, Error> {
    try_kernel(invocations, |b| {
        let (id, array) = (b.local_id(0), array(b, Space::Private, bytes));
        let [stored, loaded] = [0, 1].map(|index| push_constant(b, index));
        b.store(words(Space::Private), array, stored, id);
        b.barrier(BARRIER);
        let word = b.load(Type::I32, words(Space::Private), array, loaded);
        output(b, id, word);
    })
}

#[test]
fn a_large_private_array_needs_no_stack() {
    let kernel = with_private_array(16, 1 << 20).unwrap();
    let thread = std::thread::Builder::new().stack_size(64 << 10);
    let ids = thread.spawn(move || run(&kernel, 1, &[(1 << 20) - 4; 2], &[], 16));
    assert_eq!(ids.unwrap().join().unwrap(), Vec::from_iter(0..16));
}

#[test]
fn storage_past_the_limit_is_refused() {
    for (invocations, bytes) in [(8, 1 << 30), (1024, 1 << 20), (1 << 13, 64)] {
        assert!(matches!(
            with_private_array(invocations, bytes),
            Err(Error::TooLarge { .. })
        ));
    }
}

#[test]
fn a_dispatch_does_not_see_the_arrays_of_the_last() {
    let kernel = with_private_array(16, 1024).unwrap();
    run(&kernel, 1, &[40, 40], &[], 16);
    assert_eq!(run(&kernel, 1, &[0, 40], &[], 16), [0; 16]);
}

#[test]
fn a_dispatch_does_not_see_the_stray_stores_of_the_last() {
    let kernel = kernel(16, |b| {
        let (id, array) = (b.local_id(0), array(b, Space::Shared, 64));
        let [stored, loaded] = [0, 1].map(|index| push_constant(b, index));
        build!(b, (store {words(Space::Shared)} array stored (u32 7)));
        b.barrier(BARRIER);
        let word = b.load(Type::I32, words(Space::Shared), array, loaded);
        output(b, id, word);
    });
    assert_eq!(run(&kernel, 1, &[100, 100], &[], 16), [7; 16]);
    assert_eq!(run(&kernel, 1, &[0, 100], &[], 16), [0; 16]);
}

#[test]
fn subgroups_that_pass_different_barriers_all_end() {
    let kernel = kernel(60, |b| {
        let (id, trips) = (b.local_id(0), b.variable(Type::I32));
        build!(b, (write trips (u32 0)));
        b.begin_loop(Hint::None);
        build!(b, (break_if (ieq (read trips) id)));
        b.barrier(BARRIER);
        build!(b, (write trips (iadd (read trips) 1)));
        b.end_loop();
        let trips = b.read(trips);
        output(b, id, trips);
    });
    assert_eq!(run(&kernel, 1, &[], &[], 60), Vec::from_iter(0..60));
}

#[test]
fn a_buffer_lent_for_reading_cannot_be_bound_for_writing() {
    let bytes = [0; 4];
    let mut dispatch = Dispatch::new([1; 3])
        .bind(0, 0, &bytes[..])
        .bind(0, 1, &bytes[..]);
    let refusal = kernel(8, |_| {}).dispatch(&mut dispatch);
    assert!(matches!(
        refusal,
        Err(RunError::Bind(BindError::ReadOnly(_)))
    ));
}

#[test]
fn sampling_the_slot_of_a_storage_image_gives_zero() {
    let mut shader = shader(8, |b| {
        let (slot, center) = (push_constant(b, 0), b.float(Type::I32, 0.5));
        let access = ImageAccess {
            dim: Dim::D2,
            flags: ImageFlags::empty(),
            access: AccessFlags::READ_ONLY,
            component: 0,
            atomic: None,
        };
        let args = ImageArgs {
            image: slot,
            sampler: Some(b.u32(2)),
            coordinates: [center; 2][..].into(),
            ..ImageArgs::default()
        };
        let texels = b.image(Op::ImageGather, Type::I32.tuple(4), access, args);
        b.store(words(Space::Buffer), 1, 0, texels);
    });
    shader.interface = (shader.interface)
        .with_binding(BindingKind::CombinedImageSampler, false)
        .with_binding(BindingKind::StorageImage, false);
    let kernel = backend_cpu::compile_ir(shader, &backend_cpu::Options::default()).unwrap();
    for (slot, want) in [(2, 1_f32.to_bits()), (3, 0)] {
        let (push, mut output, mut texels) = (to_bytes(&[slot]), [9; 16], [[255_u8; 4]; 2]);
        let mut dispatch = bound(1, &push, &[], &mut output);
        for (binding, texel) in (2..).zip(&mut texels) {
            let descriptor = Descriptor {
                set: 0,
                binding,
                index: 0,
            };
            let memory = BufferRange {
                buffer: dispatch.buffers.len(),
                range: 0..4,
            };
            let image = Image {
                dim: Dim::D2,
                format: "r8g8b8a8_unorm".parse().unwrap(),
                extent: [1; 3],
                arrayed: false,
                layers: 1,
                levels: 1,
                samples: 1,
            };
            dispatch.buffers.push(texel.as_mut_slice().into());
            dispatch
                .images
                .push((descriptor, BoundImage { image, memory }));
            dispatch.samplers.push((descriptor, Sampler::default()));
        }
        kernel.dispatch(&mut dispatch).unwrap();
        assert_eq!(to_words(&output), [want; 4]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn code_is_executable_but_not_writable() {
    let _kernel = kernel(8, |_| {});
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"));
    assert!(
        maps.lines()
            .any(|line| line.contains(" r-xp ") && line.split_whitespace().count() == 5)
    );
}
