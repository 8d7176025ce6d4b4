//! The control-flow graph of the IR, labelled for people.

use ir_core::{Block, Divergence, Function, Terminator};
use petgraph::dot::{Config, Dot};
use petgraph::graph::{DiGraph, NodeIndex};

use super::counted;
use crate::place::{Place, Sources};

/// A block.
pub(super) struct Node {
    /// Its name, size and branch.
    pub(super) label: String,
    /// The line of its branch, or else of its first instruction.
    pub(super) place: Option<Place>,
    /// How many ifs and loops it is in.
    pub(super) depth: usize,
    pub(super) divergent: bool,
    pub(super) successors: Vec<usize>,
}

pub(super) fn nodes(function: &Function, sources: &Sources) -> Vec<Node> {
    let divergence = Divergence::of(function);
    let mut ends = Vec::new();
    let node = |block: Block| {
        ends.pop_if(|end| *end == block);
        let depth = ends.len();
        let (ending, divergent) = match function.terminator(block) {
            Terminator::If {
                condition, merge, ..
            } => {
                ends.push(merge);
                match divergence.is_divergent(condition) {
                    true => (", divergent if", true),
                    false => (", uniform if", false),
                }
            }
            Terminator::Loop { exit, .. } => {
                ends.push(exit);
                (", loop", false)
            }
            Terminator::Jump(_) => ("", false),
            Terminator::Break(_) => (", break", false),
            Terminator::Continue(_) => (", repeat", false),
            Terminator::Return => (", return", false),
        };
        let body = function.body(block);
        let branch = Some(function.terminator_loc(block)).filter(|_| ends.len() > depth);
        let mut locs = branch
            .into_iter()
            .chain(body.iter().map(|&value| function[value].loc));
        Node {
            label: format!("{block}: {}{ending}", counted(body.len(), "op")),
            place: locs.find_map(|loc| sources.place(loc)),
            depth,
            divergent,
            successors: function.successors(block).map(Block::index).collect(),
        }
    };
    function.blocks().map(node).collect()
}

/// The graph in Graphviz's language. Divergent branches are filled.
pub(crate) fn dot(function: &Function, sources: &Sources) -> String {
    let nodes = nodes(function, sources);
    let mut graph = DiGraph::new();
    for node in &nodes {
        let place = node
            .place
            .map(|place| format!("\n{}", sources.label(place)));
        graph.add_node(node.label.clone() + &place.unwrap_or_default());
    }
    for (from, node) in nodes.iter().enumerate() {
        let labels = if node.successors.len() == 2 {
            ["then", "else"]
        } else {
            [""; 2]
        };
        for (&to, label) in node.successors.iter().zip(labels) {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), label);
        }
    }
    let style = |_, (index, _): (NodeIndex, _)| match nodes[index.index()].divergent {
        true => "shape = box style = filled fillcolor = mistyrose ".to_owned(),
        false => "shape = box ".to_owned(),
    };
    let plain: [Config; 0] = [];
    Dot::with_attr_getters(&graph, &plain, &|_, _| String::new(), &style).to_string()
}
