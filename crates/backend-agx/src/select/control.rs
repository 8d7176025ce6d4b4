//! Blocks, phis, and the pseudo ops that mark ifs and loops.

use cfg_emit::{Edge, Event};
use ir_core::{Block, Function, Op, SourceLoc};
use machine_ir::{BlockId, Edges, Operand, Section};

use super::{Selector, part_count, part_size};
use crate::error::Unsupported;
use crate::isa::Size;
use crate::machine::{self, Nesting, class};

/// What the constructs around a block mean for it.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    /// Whether every launched lane is active, if any is.
    pub(super) converged: bool,
    /// Whether the shader may skip it.
    pub(super) conditional: bool,
    loop_depth: u8,
}

impl Scope {
    pub(super) const TOP: Self = Self {
        converged: true,
        conditional: false,
        loop_depth: 0,
    };

    pub(super) fn is_in_loop(self) -> bool {
        self.loop_depth > 0
    }

    fn inner(self, divergent: bool, repeats: bool) -> Self {
        Self {
            converged: self.converged && !divergent,
            conditional: true,
            loop_depth: self.loop_depth.saturating_add(repeats.into()),
        }
    }
}

fn block_id(block: Block) -> BlockId {
    BlockId::new(block.index())
}

impl Selector<'_> {
    pub(super) fn select_function(&mut self) -> Result<(), (Unsupported, SourceLoc)> {
        self.declare_phis();
        if self.stage.vertex.is_some() || self.stage.fragment.is_some() {
            self.receive_inputs();
        }
        let mut outer = Vec::new();
        let mut head = None;
        for event in cfg_emit::walk(self.ir) {
            match event {
                Event::Block(block) => self.select_block(block, head.take())?,
                Event::If(branch) => {
                    let condition = self.condition(branch.condition);
                    self.out.set_section(Section::Tail);
                    let operands = condition.sources.map(Operand::from);
                    self.out
                        .push(machine::Op::If(condition.opening_if()), &[], &operands);
                    let divergent = !self.is_uniform(branch.condition);
                    outer.push(self.scope);
                    self.scope = self.scope.inner(divergent, false);
                }
                Event::Loop(body) => {
                    self.leave(body.entry, Some(Nesting::Loop));
                    let divergence = self.divergence.as_ref();
                    let divergent =
                        divergence.is_none_or(|known| known.is_divergent_loop(body.exit));
                    outer.push(self.scope);
                    self.scope = self.scope.inner(divergent, body.repeats);
                }
                Event::Else(_) => head = Some(Nesting::Else),
                Event::EndIf(_) | Event::EndLoop(_) => {
                    self.scope = outer.pop().unwrap_or(Scope::TOP);
                    head = Some(match event {
                        Event::EndIf(_) => Nesting::EndIf,
                        _ => Nesting::EndLoop,
                    });
                }
                Event::Jump(edge) => self.leave(edge, None),
                Event::Break(edge) => self.leave(edge, Some(Nesting::Break)),
                Event::Continue(edge) => {
                    self.leave(edge, Some(Nesting::Continue));
                    self.out
                        .edge(block_id(edge.from), block_id(edge.to), Edges::Both);
                }
                Event::Return => self.end_stage().map_err(|what| (what, self.out.loc))?,
            }
        }
        Ok(())
    }

    fn end_stage(&mut self) -> Result<(), Unsupported> {
        if let Some(layout) = self.stage.vertex {
            self.store_vertex(layout);
        }
        match self.stage.fragment {
            Some(layout) => self.hand_over_fragment(layout),
            None => Ok(()),
        }
    }

    fn declare_phis(&mut self) {
        for block in self.ir.blocks() {
            for &phi in self.ir.phis(block) {
                self.first_part[phi] = self.parts.len() as u32;
                for _ in 0..part_count(self.ir.ty(phi)) {
                    let size = if self.is_widened_phi(phi) {
                        Size::Half
                    } else {
                        part_size(self.ir.ty(phi))
                    };
                    let result = self.out.value(class(size));
                    self.parts.push(result.into());
                    self.phis
                        .push((self.out.phi(block_id(block), result), size));
                }
            }
        }
    }

    fn select_block(
        &mut self,
        block: Block,
        head: Option<Nesting>,
    ) -> Result<(), (Unsupported, SourceLoc)> {
        if block != Function::ENTRY {
            self.out.start_block();
        }
        self.block = block;
        self.loop_depths.push(self.scope.loop_depth);
        for &from in self
            .ir
            .predecessors(block)
            .iter()
            .filter(|&&from| from < block)
        {
            self.out.edge(block_id(from), block_id(block), Edges::Both);
        }
        if let Some(nesting) = head {
            self.mark(Section::Head, nesting);
            self.out.set_section(Section::Body);
        }
        for &phi in self.ir.phis(block) {
            self.widen_phi(phi);
        }
        for &value in self.ir.body(block) {
            let loc = self.ir[value].loc;
            self.out.loc = loc;
            self.select_inst(value).map_err(|what| (what, loc))?;
        }
        self.out.loc = self.ir.terminator_loc(block);
        Ok(())
    }

    fn mark(&mut self, section: Section, nesting: Nesting) {
        self.out.set_section(section);
        self.out.push(machine::Op::Nesting(nesting), &[], &[]);
    }

    fn leave(&mut self, edge: Edge, tail: Option<Nesting>) {
        for (phi, value) in edge.values(self.ir) {
            if self.ir[value].op == Op::Undef {
                continue;
            }
            for index in 0..part_count(self.ir.ty(phi)) {
                let (phi, size) = self.phis[self.first_part[phi] as usize + index];
                let input = match self.part(value, index) {
                    input if input.size == size => self.whole(input),
                    _ => self.whole(self.float_half(value).expect("checked for every input")),
                };
                self.out.phi_input(phi, block_id(edge.from), input.into());
            }
        }
        if let Some(nesting) = tail {
            self.mark(Section::Tail, nesting);
        }
    }
}
