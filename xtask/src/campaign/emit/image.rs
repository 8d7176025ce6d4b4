//! Images. They hold integers and are never filtered, so every result is exact.

use spirv::{Dim, ImageFormat, ImageOperands, Op, StorageClass, Word};

use super::Emitter;
use super::memory::Global;
use super::module::Id;
use crate::campaign::program::{Binding, CANVAS_ROWS, Expr, PICTURE_SIDE, Ty, WORD};

const FLOAT: Ty = Ty::Float(32);

impl Emitter<'_> {
    pub(super) fn image_type(&mut self, binding: Binding) -> Id {
        let (arrayed, usage, format) = match binding {
            Binding::Picture => (1, 1, ImageFormat::Unknown),
            _ => (0, 2, ImageFormat::R32ui),
        };
        let operands = [
            self.module.ty(WORD),
            Dim::Dim2D as Word,
            0,
            arrayed,
            0,
            usage,
            format as Word,
        ];
        self.module.declare(Op::TypeImage, None, &operands)
    }

    pub(super) fn picture_type(&mut self) -> Id {
        let image = self.image_type(Binding::Picture);
        self.module.declare(Op::TypeSampledImage, None, &[image])
    }

    fn construct(&mut self, ty: Ty, parts: &[Id]) -> Id {
        let vector = self.module.vector(ty, parts.len() as u32);
        self.module.typed(Op::CompositeConstruct, vector, parts)
    }

    /// Coordinates a quarter of the way into a texel, far from where any filter changes its mind.
    fn normalized(&mut self, [x, y, layer]: [Id; 3]) -> Id {
        let [x, y, layer] = [x, y, layer].map(|at| self.module.op(Op::ConvertUToF, FLOAT, &[at]));
        let [quarter, scale] =
            [0.25, 1.0 / f64::from(PICTURE_SIDE)].map(|it| self.float(FLOAT, it));
        let [u, v] = [x, y].map(|at| {
            let inside = self.module.op(Op::FAdd, FLOAT, &[at, quarter]);
            self.module.op(Op::FMul, FLOAT, &[inside, scale])
        });
        self.construct(FLOAT, &[u, v, layer])
    }

    pub(super) fn texel(&mut self, op: Op, component: u32, at: [Id; 3]) -> Id {
        let mask = (PICTURE_SIDE - 1).into();
        let at = at.map(|at| self.module.with_constant(Op::BitwiseAnd, WORD, at, mask));
        let (variable, ty) = (
            self.global(Global::Image(Binding::Picture)),
            self.picture_type(),
        );
        let picture = self.module.typed(Op::Load, ty, &[variable]);
        let (lod, zero) = (ImageOperands::LOD.bits(), self.module.word(0));
        let operands = match op {
            Op::ImageFetch => {
                let ty = self.image_type(Binding::Picture);
                let image = self.module.typed(Op::Image, ty, &[picture]);
                vec![image, self.construct(WORD, &at), lod, zero]
            }
            Op::ImageGather => vec![
                picture,
                self.normalized(at),
                self.module.word(3 - component),
            ],
            _ => vec![picture, self.normalized(at), lod, self.float(FLOAT, 0.0)],
        };
        let four = self.module.vector(WORD, 4);
        let texel = self.module.typed(op, four, &operands);
        self.module
            .op(Op::CompositeExtract, WORD, &[texel, component])
    }

    /// Gives what it read, or else what it wrote.
    pub(super) fn paint(&mut self, op: Op, row: &Expr, value: &Expr) -> Id {
        let [row, value] = [row, value].map(|expr| self.expression(expr).id);
        let row = self
            .module
            .with_constant(Op::UMod, WORD, row, CANVAS_ROWS.into());
        let column = self.invocation(None);
        let at = self.construct(WORD, &[column, row]);
        let (variable, ty) = (
            self.global(Global::Image(Binding::Canvas)),
            self.image_type(Binding::Canvas),
        );
        let module = &mut self.module;
        let image = module.typed(Op::Load, ty, &[variable]);
        match op {
            Op::ImageWrite => {
                module.effect(op, &[image, at, value]);
                value
            }
            Op::ImageRead => {
                let four = module.vector(WORD, 4);
                let texel = module.typed(op, four, &[image, at]);
                module.op(Op::CompositeExtract, WORD, &[texel, 0])
            }
            _ => {
                let (word, sample) = (module.ty(WORD), module.word(0));
                let pointer = module.pointer(StorageClass::Image, word);
                let pointer = module.typed(Op::ImageTexelPointer, pointer, &[variable, at, sample]);
                self.atomic(op, WORD, pointer, value)
            }
        }
    }
}
