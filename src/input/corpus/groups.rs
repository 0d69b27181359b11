//! Which examples must stay on one side of every split.

use std::collections::HashMap;
use std::hash::Hash;

use super::{twin_key, twins_identity};
use crate::support::components::components;
use crate::support::text_or_pair::TextOrPair;

/// Shared texts may chain pairs into a group of this share of their rows, or of this many pairs if that is more. A
/// larger group would fill a fold.
const LARGEST_SHARE: f64 = 0.1;
const NEVER_TOO_MANY: usize = 3;
/// Which of its first and second texts tie a pair to others. Pairs whose group is too large go on to the next.
const TYING_SIDES: [[bool; 2]; 4] = [[true, true], [true, false], [false, true], [false, false]];

/// An example, as far as grouping needs it.
pub struct Member<'a, Part> {
    /// None where a user's tables give no text.
    pub text: Option<TextOrPair<'a>>,
    pub rewrite: Option<usize>,
    /// Its cell of the `group` column, unless that is empty.
    pub value: Option<&'a str>,
    /// A shared text ties pairs only within one part, such as the test file. Otherwise the test pairs would chain
    /// much of the training file together.
    pub part: Part,
}

pub struct Groups {
    /// Each example's, numbered from 0 by first appearance.
    pub numbers: Vec<usize>,
    /// How many pairs are not kept with every pair that shares a text with them.
    pub loose_pairs: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie<'a, Part> {
    Twins(&'a str),
    Rewrite(usize),
    Value(&'a str),
    Side(Part, &'a str),
}

/// Examples get one group if they are twins, the sides of a rewrite, or alike in the `group` column. So do pairs that
/// share a text, as far as that leaves groups of a size that can be dealt.
pub fn group<Part: Copy + Eq + Hash>(members: &[Member<Part>]) -> Groups {
    let twins = Vec::from_iter(members.iter().map(|member| member.text.map(twins_identity)));
    let keys =
        |member: &Member<Part>| member.text.and_then(|text| Some([text.first, text.second?].map(twin_key)));
    let sides = Vec::from_iter(members.iter().map(keys));
    let shared = |id: usize, tying: [bool; 2]| {
        let own = sides[id].iter().flatten().zip(tying).filter(|(_, ties)| *ties);
        own.map(move |(side, _)| Tie::Side(members[id].part, side))
    };
    let mut part_sizes: HashMap<Part, usize> = HashMap::new();
    members.iter().for_each(|member| *part_sizes.entry(member.part).or_default() += 1);

    // Each pair's position in `TYING_SIDES`.
    let mut steps = vec![0; members.len()];
    let numbers = loop {
        let numbers = components(members.iter().enumerate().map(|(id, member)| {
            let fixed = [
                twins[id].as_deref().map(Tie::Twins),
                member.rewrite.map(Tie::Rewrite),
                member.value.map(Tie::Value),
            ];
            fixed.into_iter().flatten().chain(shared(id, TYING_SIDES[steps[id]]))
        }));
        let mut sizes: HashMap<(usize, Part), usize> = HashMap::new();
        numbers
            .iter()
            .zip(members)
            .for_each(|(&number, member)| *sizes.entry((number, member.part)).or_default() += 1);
        let can_loosen = |&id: &usize| {
            let part = members[id].part;
            let most = NEVER_TOO_MANY.max((LARGEST_SHARE * part_sizes[&part] as f64) as usize);
            sides[id].is_some() && steps[id] + 1 < TYING_SIDES.len() && sizes[&(numbers[id], part)] > most
        };
        let loosened = Vec::from_iter((0..members.len()).filter(can_loosen));
        if loosened.is_empty() {
            break numbers;
        }
        loosened.into_iter().for_each(|id| steps[id] += 1);
    };

    // Each side's first group, and whether it stands in another too.
    let mut homes = HashMap::new();
    for (id, &number) in numbers.iter().enumerate() {
        for side in shared(id, TYING_SIDES[0]) {
            let (home, is_split) = homes.entry(side).or_insert((number, false));
            *is_split |= *home != number;
        }
    }
    let loose_pairs =
        (0..members.len()).filter(|&id| shared(id, TYING_SIDES[0]).any(|side| homes[&side].1)).count();
    Groups { numbers, loose_pairs }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(pairs: &[(String, String, bool)]) -> Groups {
        let members = pairs.iter().map(|(first, second, part)| Member {
            text: Some(TextOrPair { first, second: Some(second) }),
            rewrite: None,
            value: None,
            part: *part,
        });
        group(&Vec::from_iter(members))
    }

    #[test]
    fn a_text_on_either_side_joins_pairs_of_one_part() {
        let pairs =
            [("a", "b", false), ("B", "c", false), ("ab", "d", false), ("a", "e", true), ("a", "b", true)];
        let pairs = pairs.map(|(first, second, part)| (first.into(), second.into(), part));
        assert_eq!(of(&pairs[..4]).numbers, [0, 0, 1, 2]);
        // A whole pair that is repeated joins the parts.
        assert_eq!(of(&pairs).numbers, [0, 0, 1, 0, 0]);
    }

    #[test]
    fn a_group_that_is_too_large_is_tied_by_one_side_or_by_none() {
        let by = |first: usize, second: usize| {
            let groups = of(&Vec::from_iter(
                (0..120).map(|n| (format!("p{}", n / first), format!("h{}", n % second), false)),
            ));
            (groups.numbers.iter().max().unwrap() + 1, groups.loose_pairs)
        };
        assert_eq!(by(3, 120), (40, 0));
        // Three hypotheses for every premise, 40 for three premises, and few of both.
        assert_eq!(by(3, 3), (40, 120));
        assert_eq!(by(40, 40), (40, 120));
        assert_eq!(by(15, 8), (64, 120));
    }
}
