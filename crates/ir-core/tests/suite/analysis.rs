//! Dominators against petgraph's, and divergence on the shapes that are easy to get wrong.

use fastrand::Rng;
use ir_core::*;
use petgraph::algo::{dominators::simple_fast, tarjan_scc};

/// Random nests of ifs, loops and breaks, with variables written and read all through them.
pub(crate) fn random_function(seed: u64) -> Function {
    let mut rng = Rng::with_seed(seed);
    let mut b = Builder::new(Environment::new([32, 1, 1], 32));
    let variables = [(); 3].map(|()| b.variable(Type::I32));
    variables
        .iter()
        .for_each(|&variable| build!(b, (write variable (global_id 0))));
    let mut open = Vec::new();
    for step in 0..60 + rng.u32(..60) {
        let [source, target] = [(); 2].map(|()| variables[rng.usize(..variables.len())]);
        let value = build!(b, (iadd (imul (read source) 0x9e37_79b9_u32) step));
        let condition = b.ult(value, 0x6000_0000);
        match (rng.u8(..10), open.last()) {
            (0..3, _) => b.write(target, value),
            (3 | 4, _) => {
                b.begin_if(condition, Hint::None);
                open.push("then");
            }
            (5, _) if open.len() < 5 => {
                let trips = b.variable(Type::I32);
                build!(b, (write trips (u32 0)));
                b.begin_loop(Hint::None);
                build!(b, (break_if (ule {rng.u32(..4)} (read trips))));
                build!(b, (write trips (iadd (read trips) 1)));
                open.push("loop");
            }
            (6, _) if open.contains(&"loop") => b.break_loop(),
            (7, Some(&"then")) => {
                b.begin_else();
                open.pop();
                open.push("else");
            }
            _ => open
                .pop()
                .into_iter()
                .for_each(|construct| close(&mut b, construct)),
        }
    }
    open.into_iter()
        .rev()
        .for_each(|construct| close(&mut b, construct));
    for (index, &variable) in variables.iter().enumerate() {
        build!(b, (store {Access::new(Space::Buffer, 4)} 0 (iadd (imul (local_id 0) 12) {4 * index as u32}) (read variable)));
    }
    b.finish()
}

fn close(b: &mut Builder, construct: &str) {
    if construct == "loop" {
        b.end_loop()
    } else {
        b.end_if()
    }
}

#[test]
fn dominators_and_loops_agree_with_petgraph() {
    for seed in 0..200 {
        let function = random_function(seed);
        verify(&function).unwrap();
        let (ours, theirs) = (
            Dominators::of(&function),
            simple_fast(&function, Function::ENTRY),
        );
        for a in function.blocks() {
            let above: Vec<Block> = theirs.dominators(a).unwrap().collect();
            assert!(
                function
                    .blocks()
                    .all(|b| ours.dominates(b, a) == above.contains(&b))
            );
        }
        let loops = Loops::of(&function);
        for cycle in tarjan_scc(&function)
            .iter()
            .filter(|component| component.len() > 1)
        {
            assert!(cycle.iter().all(|&block| loops.innermost(block).is_some()));
        }
    }
}

/// A counter in a loop that lanes leave at `limit`: its header phi and its exit phi.
fn counter_divergence(limit: &str) -> [bool; 2] {
    let function: Function = format!(
        "workgroup 64 1 1
        b0:
          limit = {limit} i32 [0]
          loop exit b5
        b1:
          i = phi i32 0:i32, next
          done = ule bool limit, i
          if done else b3 merge b4
        b2:
          break b5
        b3:
          jump b4
        b4:
          next = iadd i32 i, 1:i32
          continue b1
        b5:
          last = phi i32 i
          return"
    )
    .parse()
    .unwrap();
    let divergence = Divergence::of(&function);
    [1, 5].map(|block| divergence.is_divergent(function.phis(Block::new(block))[0]))
}

#[test]
fn a_uniform_counter_is_divergent_after_a_divergent_exit() {
    assert_eq!(counter_divergence("local_id"), [false, true]);
    assert_eq!(counter_divergence("workgroup_id"), [false, false]);
}

#[test]
fn divergence_goes_round_the_back_edge() {
    let mut b = Builder::new(Environment::new([64, 1, 1], 32));
    let chain: Vec<Variable> = (0..50).map(|_| b.variable(Type::I32)).collect();
    chain
        .iter()
        .for_each(|&link| build!(b, (write link (workgroup_id 0))));
    b.begin_loop(Hint::None);
    let first = b.read(chain[0]);
    chain
        .windows(2)
        .for_each(|pair| build!(b, (write {pair[0]} (read {pair[1]}))));
    build!(b, (write {chain[49]} (local_id 0)));
    b.end_loop();
    let divergence = Divergence::of(&b.finish());
    let causes = std::iter::successors(Some(first), |&value| match divergence.cause(value)? {
        Cause::Value(cause) => Some(cause),
        Cause::Itself => None,
    });
    assert_eq!(causes.count(), 51);
}

#[test]
fn clusters_reduce_a_uniform_value_to_different_results() {
    let mut b = Builder::new(Environment::new([30, 1, 1], 32));
    let one = b.u32(1);
    let sums = [4, 32].map(|cluster| b.reduce(Op::IAdd, cluster, one));
    let divergence = Divergence::of(&b.finish());
    assert_eq!(sums.map(|sum| divergence.is_divergent(sum)), [true, false]);
}
