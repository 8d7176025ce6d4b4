//! The GLSL.std.450 instructions that work on whole vectors.

use super::{FIRST, inverse_sqrt};
use crate::binary::Instruction;
use crate::emit::Translator;
use crate::emit::arithmetic::flushed;
use crate::emit::conversions::float_resize;
use crate::emit::linear::dot;
use crate::emit::values::Components;
use crate::error::{Result, ensure};
use crate::types::Class::Float;
use ir_core::{Builder, Value};
use spirv::GlslStd450Op as Glsl;

fn inner(b: &mut Builder, x: &[Value], y: &[Value]) -> Value {
    dot(b, x.iter().copied().zip(y.iter().copied()))
}

fn length(b: &mut Builder, x: &[Value]) -> Value {
    if let [only] = *x {
        return flushed(b, |b| b.fabs(only));
    }
    let square = inner(b, x, x);
    b.fsqrt(square)
}

/// `x - scale * y`
fn minus_multiple(b: &mut Builder, x: &[Value], scale: Value, y: &[Value]) -> Components {
    let component = |(&x, &y): (&Value, &Value)| {
        let multiple = b.fmul(scale, y);
        b.fsub(x, multiple)
    };
    x.iter().zip(y).map(component).collect()
}

fn refract(b: &mut Builder, incident: &[Value], normal: &[Value], eta: Value) -> Components {
    let cosine = inner(b, normal, incident);
    let square = b.fmul(cosine, cosine);
    let (sine_squared, eta_squared) = (b.fsub(1.0, square), b.fmul(eta, eta));
    let bent = b.fmul(eta_squared, sine_squared);
    let k = b.fsub(1.0, bent);
    let (along, root) = (b.fmul(eta, cosine), b.fsqrt(k));
    let scale = b.fadd(along, root);
    let scaled: Components = incident.iter().map(|&x| b.fmul(eta, x)).collect();
    let reflects = b.flt(k, 0.0);
    let refracted = minus_multiple(b, &scaled, scale, normal);
    refracted
        .into_iter()
        .map(|x| b.select(reflects, 0.0, x))
        .collect()
}

impl Translator<'_> {
    pub(super) fn geometry(&mut self, inst: Instruction<'_>, op: Glsl) -> Result<Components> {
        let (shape, x) = self.components(inst.id(FIRST)?, Float)?;
        let y = match op {
            Glsl::Length | Glsl::Normalize => x.clone(),
            _ => self.components_of(inst.id(FIRST + 1)?, shape)?,
        };
        let b = &mut self.b;
        Ok(match op {
            Glsl::Length => Components::from_slice(&[length(b, &x)]),
            Glsl::Distance => {
                let difference: Components = x.iter().zip(y).map(|(&x, y)| b.fsub(x, y)).collect();
                Components::from_slice(&[length(b, &difference)])
            }
            Glsl::Normalize => {
                let square = inner(b, &x, &x);
                let scale = inverse_sqrt(b, square);
                x.into_iter().map(|x| b.fmul(x, scale)).collect()
            }
            Glsl::Cross => {
                ensure!(shape.count == 3, "a cross product takes three components");
                let component = |(i, j): (usize, usize)| {
                    let (forward, backward) = (b.fmul(x[i], y[j]), b.fmul(x[j], y[i]));
                    b.fsub(forward, backward)
                };
                [(1, 2), (2, 0), (0, 1)]
                    .into_iter()
                    .map(component)
                    .collect()
            }
            Glsl::Reflect => {
                let cosine = inner(b, &x, &y);
                let twice = b.fmul(cosine, 2.0);
                minus_multiple(b, &x, twice, &y)
            }
            Glsl::FaceForward => {
                let reference = self.components_of(inst.id(FIRST + 2)?, shape)?;
                let b = &mut self.b;
                let cosine = inner(b, &reference, &y);
                let faces = b.flt(cosine, 0.0);
                let component = |x| {
                    let flipped = b.fneg(x);
                    flushed(b, |b| b.select(faces, x, flipped))
                };
                x.into_iter().map(component).collect()
            }
            _ => {
                let (_, eta) = self.components(inst.id(FIRST + 2)?, Float)?;
                let eta = float_resize(&mut self.b, eta[0], shape.scalar.ir());
                refract(&mut self.b, &x, &y, eta)
            }
        })
    }
}
