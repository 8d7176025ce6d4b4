use ir_core::dispatch::{BoundImage, Buffer, BufferRange, Descriptor, Image};
use ir_core::{
    Access, AccessFlags, Array, AtomicOp, Barrier, BindingKind, Builder, DebugInfo, Dim,
    Environment, Hint, ImageAccess, ImageArgs, ImageFlags, Interface, Op, Ordering, Scope, Space,
    Type, Value,
};

use super::*;

/// A shader of one workgroup that stores what `body` gives at each invocation's index.
fn shader(size: u32, lanes: u32, body: impl Fn(&mut Builder, Value) -> Value) -> Shader {
    let mut b = Builder::new(Environment::new([size, 1, 1], lanes));
    let index = b.local_index();
    let result = body(&mut b, index);
    let offset = b.imul(index, 4);
    b.store(Access::new(Space::Buffer, 4), 0, offset, result);
    let interface =
        Interface::compute("main", [size, 1, 1]).with_binding(BindingKind::StorageBuffer, true);
    Shader {
        interface,
        function: b.finish(),
        debug: DebugInfo::default(),
    }
}

fn results(shader: &Shader) -> Result<Vec<u32>, Error> {
    let mut bytes = vec![0; 4 * shader.function.env.invocations() as usize];
    let mut dispatch = Dispatch::new([1; 3]).bind(0, 0, Buffer::from(&mut bytes[..]));
    let options = Options {
        step_limit: StepLimit(1 << 18),
        check: false,
    };
    run(shader, &mut dispatch, &options)?;
    let (words, _) = bytes.as_chunks();
    Ok(words.iter().copied().map(u32::from_le_bytes).collect())
}

#[test]
fn lanes_leave_a_loop_on_their_own_trips_and_rejoin() {
    let shader = shader(6, 4, |b, index| {
        let (trips, seen) = (b.variable(Type::I32), b.variable(Type::I32));
        let (zero, one) = (b.u32(0), b.u32(1));
        b.write(trips, zero);
        b.write(seen, zero);
        b.begin_loop(Hint::None);
        let trip = b.read(trips);
        let finished = b.ieq(trip, index);
        b.break_if(finished);
        let (others, before) = (b.reduce(Op::IAdd, 4, one), b.read(seen));
        let (total, next) = (b.iadd(before, others), b.iadd(trip, 1));
        b.write(seen, total);
        b.write(trips, next);
        b.end_loop();
        let (all, total) = (b.reduce(Op::IAdd, 4, one), b.read(seen));
        let hundreds = b.imul(all, 100);
        b.iadd(hundreds, total)
    });
    assert_eq!(results(&shader).unwrap(), [400, 403, 405, 406, 208, 209]);
}

#[test]
fn a_barrier_waits_for_later_subgroups() {
    let shader = shader(4, 1, |b, index| {
        let array = b.env_mut().arrays.push(Array::new(Space::Shared, 16));
        let (access, base) = (Access::new(Space::Shared, 4), array.index() as u32);
        let own = b.imul(index, 4);
        b.store(access, base, own, index);
        b.barrier(Barrier {
            execution: Scope::Workgroup,
            memory: Scope::Workgroup,
            ordering: Ordering::all(),
        });
        b.load(Type::I32, access.advanced(4), base, own)
    });
    assert_eq!(results(&shader).unwrap(), [1, 2, 3, 0]);
}

#[test]
fn a_plain_read_may_be_the_guess_of_a_compare_exchange_on_an_image() {
    for (op, words, races) in [
        (AtomicOp::CompareExchange, 2, false),
        (AtomicOp::Exchange, 1, true),
    ] {
        let mut shader = shader(2, 4, |b, index| {
            let (flags, access) = (ImageFlags::INTEGER, AccessFlags::empty());
            let mut image = ImageAccess {
                dim: Dim::D2,
                flags,
                access,
                component: 0,
                atomic: None,
            };
            let mut args = ImageArgs {
                image: b.u32(1),
                coordinates: [b.u32(0); 2][..].into(),
                ..ImageArgs::default()
            };
            let texel = b.image(Op::ImageLoad, Type::I32.tuple(4), image, args.clone());
            let data = [index, b.extract(texel, 0)];
            (image.atomic, args.data) = (Some(op), Some(b.tuple(&data[2 - words..])));
            b.image(Op::ImageAtomic, Type::I32, image, args)
        });
        shader.interface = shader
            .interface
            .with_binding(BindingKind::StorageImage, true);
        let (mut out, mut texel) = ([0; 8], [0; 4]);
        let mut dispatch = Dispatch::new([1; 3]).bind(0, 0, &mut out[..]);
        dispatch.buffers.push(texel.as_mut_slice().into());
        let image = Image::plane("r32_uint".parse().unwrap(), 1, 1);
        let memory = BufferRange {
            buffer: 1,
            range: 0..4,
        };
        dispatch.images.push((
            Descriptor {
                set: 0,
                binding: 1,
                index: 0,
            },
            BoundImage { image, memory },
        ));
        let options = Options {
            check: true,
            ..Options::default()
        };
        let findings = run(&shader, &mut dispatch, &options).unwrap().findings;
        assert_eq!(!findings.is_empty(), races, "{op:?}");
    }
}

#[test]
fn an_endless_loop_meets_the_step_limit() {
    let shader = shader(1, 8, |b, index| {
        b.begin_loop(Hint::None);
        let flag = b.load(Type::I32, Access::new(Space::Buffer, 4), 0, 0);
        let set = b.ine(flag, 0);
        b.break_if(set);
        b.end_loop();
        index
    });
    assert!(matches!(results(&shader), Err(Error::StepLimit(_))));
}

#[test]
fn a_stray_device_address_is_an_error() {
    let shader = shader(1, 8, |b, _| {
        let address = b.constant(Type::I64, 0x1000);
        b.load(Type::I32, Access::new(Space::Device, 4), address, 8)
    });
    assert_eq!(results(&shader), Err(Error::BadAddress(0x1008)));
}
