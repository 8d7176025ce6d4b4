//! Reads functions exactly as they are written, with no simplification.

use std::fmt::Display;
use std::str::FromStr;

use rustc_hash::FxHashMap;

use crate::float::FloatMode;
use crate::function::BlockData;
use crate::{
    Access, Array, Barrier, Block, Environment, Facts, Function, Hint, ImageAccess, Imm, ImmKind,
    Inst, Op, Port, Reduction, SourceLoc, Terminator, Type, Value, Varying, VerifyError, verify,
};

/// Why a text is not a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// A line cannot be read.
    #[error("line {line}: {message}")]
    Syntax {
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        message: String,
    },
    /// The lines are well formed, but the function breaks a rule of the IR.
    #[error(transparent)]
    Invalid(#[from] VerifyError),
}

type Parsed<T> = Result<T, String>;

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut parser = Parser {
            function: Function::with_capacity(Environment::new([1; 3], 32), 0),
            names: FxHashMap::default(),
            open_block: None,
        };
        let mut line_count = 0;
        for line in text.lines() {
            line_count += 1;
            let syntax = |message| ParseError::Syntax {
                line: line_count,
                message,
            };
            parser.line(&mut Words::new(line)).map_err(syntax)?;
        }
        let function = parser.finish().map_err(|message| ParseError::Syntax {
            line: line_count,
            message,
        })?;
        verify(&function)?;
        Ok(function)
    }
}

/// The rest of a line, last word first. `;` starts a comment, and punctuation only separates.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn new(line: &'a str) -> Self {
        let code = line.split(';').next().unwrap_or(line);
        let separates = |c: char| c.is_whitespace() || ",[]".contains(c);
        Self(
            code.rsplit(separates)
                .filter(|word| !word.is_empty())
                .collect(),
        )
    }

    fn word(&mut self) -> Parsed<&'a str> {
        self.0
            .pop()
            .ok_or_else(|| "the line ends too soon".to_owned())
    }

    /// Takes the next word if `read` accepts it.
    fn optional<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        read(self.0.last()?).inspect(|_| self.0.truncate(self.0.len() - 1))
    }

    fn parse<T: FromStr<Err: Display>>(&mut self) -> Parsed<T> {
        let word = self.word()?;
        word.parse().map_err(|error| format!("`{word}`: {error}"))
    }

    fn flags<F: bitflags::Flags>(&mut self) -> F {
        std::iter::from_fn(|| self.optional(F::from_name)).fold(F::empty(), F::union)
    }

    fn op(&mut self) -> Parsed<Op> {
        let word = self.word()?;
        let named = Op::ALL.iter().find(|op| op.name() == word);
        named
            .copied()
            .ok_or_else(|| format!("`{word}` is not an op"))
    }

    fn block(&mut self) -> Parsed<Block> {
        parse_block(self.word()?)
    }

    fn block_after(&mut self, keyword: &str) -> Parsed<Block> {
        match self.word()? {
            word if word == keyword => self.block(),
            word => Err(format!("expected `{keyword}`, found `{word}`")),
        }
    }

    fn hint(&mut self) -> Hint {
        self.optional(|word| word.parse().ok())
            .unwrap_or(Hint::None)
    }

    fn loc(&mut self) -> SourceLoc {
        let index = self.optional(|word| word.strip_prefix('@')?.parse::<u32>().ok());
        index.map_or(SourceLoc::NONE, |index| SourceLoc::new(index as usize))
    }

    fn access(&mut self) -> Parsed<Access> {
        Ok(Access {
            space: self.parse()?,
            offset: self.parse::<i32>()? as u32,
            align: self.parse()?,
            flags: self.flags(),
        })
    }

    fn port(&mut self) -> Parsed<Port> {
        Ok(Port {
            kind: self.parse()?,
            location: self.parse()?,
            component: self.parse()?,
        })
    }

    fn fixed_part(&mut self, op: Op) -> Parsed<Imm> {
        Ok(match op.imm_kind() {
            ImmKind::None | ImmKind::Bits => Imm::None,
            ImmKind::Index => Imm::Index(self.parse()?),
            ImmKind::Access => Imm::Access(self.access()?),
            ImmKind::Atomic => Imm::Atomic(self.parse()?, self.access()?),
            ImmKind::Barrier => Imm::Barrier(Barrier {
                execution: self.parse()?,
                memory: self.parse()?,
                ordering: self.flags(),
            }),
            ImmKind::Reduction => Imm::Reduction(Reduction {
                op: self.op()?,
                cluster: self.parse()?,
            }),
            ImmKind::Image => Imm::Image(ImageAccess {
                dim: self.parse()?,
                component: self.parse()?,
                flags: self.flags(),
                access: self.flags(),
                atomic: self.optional(|word| word.parse().ok()),
            }),
            ImmKind::Port => Imm::Port(self.port()?),
            ImmKind::Varying => Imm::Varying(Varying {
                port: self.port()?,
                interpolation: self.parse()?,
                at: self.parse()?,
            }),
        })
    }
}

fn parse_block(word: &str) -> Parsed<Block> {
    let index = word
        .strip_prefix('b')
        .and_then(|digits| digits.parse::<u32>().ok());
    Ok(Block::new(
        index.ok_or_else(|| format!("`{word}` is not a block"))? as usize,
    ))
}

fn parse_type(word: &str) -> Parsed<Type> {
    let (scalar, count) = word.split_once('x').unwrap_or((word, "1"));
    let scalar = Type::SCALARS
        .into_iter()
        .find(|ty| ty.to_string() == scalar);
    match (scalar, count.parse()) {
        (Some(scalar), Ok(count @ 1..=Type::MAX_COUNT)) => Ok(scalar.tuple(count)),
        _ => Err(format!("`{word}` is not a type")),
    }
}

fn parse_bits(word: &str) -> Parsed<u64> {
    let bits = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => word.parse::<i64>().map(i64::cast_unsigned),
    };
    bits.map_err(|error| format!("`{word}`: {error}"))
}

struct Parser<'a> {
    function: Function,
    /// Each name gets its value when first seen, which for a phi's operand may be a use.
    names: FxHashMap<&'a str, Value>,
    /// Where the instructions of the unfinished block start.
    open_block: Option<u32>,
}

/// Holds a name's place until its definition.
fn placeholder() -> Inst {
    Inst::new(Op::Undef, Type::VOID, &[], Imm::None)
}

impl<'a> Parser<'a> {
    fn line(&mut self, words: &mut Words<'a>) -> Parsed<()> {
        match self.open_block {
            _ if words.0.is_empty() => {}
            None => self.declaration(words)?,
            Some(start) => match self.terminator(words)? {
                Some(terminator) => self.end_block(start, terminator, words.loc()),
                None => self.inst(words)?,
            },
        }
        words
            .0
            .last()
            .map_or(Ok(()), |word| Err(format!("`{word}` is out of place")))
    }

    fn declaration(&mut self, words: &mut Words) -> Parsed<()> {
        let env = &mut self.function.env;
        match words.word()? {
            "workgroup" => env.workgroup_size = [words.parse()?, words.parse()?, words.parse()?],
            "subgroup" => env.subgroup_size = words.parse()?,
            "float" => {
                let ty = parse_type(words.word()?)?;
                env.float_controls[ty] = FloatMode {
                    denormals: words.parse()?,
                    rounding: words.parse()?,
                };
            }
            "array" => {
                let mut array = Array::new(words.parse()?, words.parse()?);
                array.start = words.parse()?;
                array.data.extend(std::iter::from_fn(|| {
                    words.optional(|word| word.parse::<u8>().ok())
                }));
                env.arrays.push(array);
            }
            label => {
                let expected = self.function.blocks.next_key();
                if label.strip_suffix(':').map(parse_block) != Some(Ok(expected)) {
                    return Err(format!("expected `{expected}:`, found `{label}`"));
                }
                self.open_block = Some(self.function.order.len() as u32);
            }
        }
        Ok(())
    }

    fn terminator(&mut self, words: &mut Words<'a>) -> Parsed<Option<Terminator>> {
        Ok(Some(match words.word()? {
            "if" => Terminator::If {
                condition: self.operand(words.word()?)?,
                otherwise: words.block_after("else")?,
                merge: words.block_after("merge")?,
                hint: words.hint(),
            },
            "loop" => Terminator::Loop {
                exit: words.block_after("exit")?,
                hint: words.hint(),
            },
            "jump" => Terminator::Jump(words.block()?),
            "break" => Terminator::Break(words.block()?),
            "continue" => Terminator::Continue(words.block()?),
            "return" => Terminator::Return,
            other => {
                words.0.push(other);
                return Ok(None);
            }
        }))
    }

    fn end_block(&mut self, start: u32, terminator: Terminator, loc: SourceLoc) {
        let function = &mut self.function;
        let insts = start..function.order.len() as u32;
        let contents = function.order[start as usize..].iter();
        let phi_count = contents
            .take_while(|&&value| function[value].op == Op::Phi)
            .count() as u32;
        function.blocks.push(BlockData {
            insts,
            phi_count,
            predecessors: 0..0,
            terminator,
            loc,
        });
        self.open_block = None;
    }

    fn inst(&mut self, words: &mut Words<'a>) -> Parsed<()> {
        let (value, op, ty) = if words.0.iter().nth_back(1) == Some(&"=") {
            let name = words.word()?;
            let value = self.operand(name)?;
            if self.function.ty(value) != Type::VOID {
                return Err(format!("`{name}` is already defined"));
            }
            words.word()?;
            (value, words.op()?, parse_type(words.word()?)?)
        } else {
            (self.add(placeholder()), words.op()?, Type::VOID)
        };
        let strictness = words.flags();
        let mut inst = Inst {
            strictness,
            ..Inst::new(op, ty, &[], words.fixed_part(op)?)
        };
        let operands =
            std::iter::from_fn(|| words.optional(|word| (!word.starts_with('@')).then_some(word)));
        let args = operands
            .map(|word| self.operand(word))
            .collect::<Parsed<Vec<_>>>()?;
        match op.arity() {
            None => inst.args = self.function.add_list(args),
            Some(arity) if arity == args.len() => inst.args[..arity].copy_from_slice(&args),
            Some(arity) => return Err(format!("`{}` takes {arity} operands", op.name())),
        }
        inst.loc = words.loc();
        self.function.insts[value] = inst;
        self.function.facts[value] = Facts::unknown(ty);
        self.function.order.push(value);
        Ok(())
    }

    fn operand(&mut self, word: &'a str) -> Parsed<Value> {
        if let Some(&value) = self.names.get(word) {
            return Ok(value);
        }
        let inst = match word.split_once(':') {
            Some(("undef", ty)) => Inst::new(Op::Undef, parse_type(ty)?, &[], Imm::None),
            Some((bits, ty)) => Inst::constant(parse_type(ty)?.element(), parse_bits(bits)?),
            None => placeholder(),
        };
        let value = self.add(inst);
        self.names.insert(word, value);
        Ok(value)
    }

    fn add(&mut self, inst: Inst) -> Value {
        let facts = self.function.derive_facts(&inst);
        self.function.facts.push(facts);
        self.function.insts.push(inst)
    }

    fn finish(mut self) -> Parsed<Function> {
        let undefined = self
            .names
            .iter()
            .filter(|(_, value)| self.function.ty(**value) == Type::VOID);
        if let Some((name, _)) = undefined.min_by_key(|(_, value)| **value) {
            return Err(format!("`{name}` is never defined"));
        }
        if self.open_block.is_some() {
            return Err("the last block has no terminator".to_owned());
        }
        let function = &mut self.function;
        let mut edges: Vec<_> = function
            .blocks()
            .flat_map(|from| function.successors(from).map(move |to| (to, from)))
            .collect();
        edges.sort_unstable();
        for block in function.blocks() {
            let first_after = |limit: Block| edges.partition_point(|edge| edge.0 < limit) as u32;
            function.blocks[block].predecessors = first_after(block)..first_after(block.next());
        }
        function.edges = edges.into_iter().map(|(_, from)| from).collect();
        Ok(self.function)
    }
}
