//! The order that a document implies, as `after` edges whose number is linear in its size.

use super::draft::Draft;

/// Two stages that are both wider than this meet in one task, not in an edge for every pair.
const WIDEST_JOIN: usize = 8;

/// Each of `siblings` comes after the one before it, but parallel neighbours under one heading
/// run side by side.
pub(super) fn chain(draft: &mut Draft, siblings: &[usize]) {
    let together = |&one: &usize, &next: &usize| {
        let (one, next) = (&draft.entries[one], &draft.entries[next]);
        one.parallel && next.parallel && one.group == next.group
    };
    let groups: Vec<_> = siblings.chunk_by(together).collect();
    stages(draft, &groups);
}

/// Chains the tasks, and the subtasks of each, in document order.
pub(super) fn chain_all(draft: &mut Draft) {
    for family in draft.families() {
        chain(draft, &family);
    }
}

/// Every task of a stage comes after all of the stage before.
pub(super) fn stages(draft: &mut Draft, stages: &[&[usize]]) {
    let mut before: &[usize] = &[];
    for &stage in stages.iter().filter(|stage| !stage.is_empty()) {
        let mut stage = stage;
        if before.len().min(stage.len()) > WIDEST_JOIN {
            let (first, rest) = stage.split_at(1);
            draft.entries[first[0]].after.extend(before);
            (before, stage) = (first, rest);
        }
        for &index in stage {
            draft.entries[index].after.extend(before);
        }
        before = stage;
    }
}

/// The priority that a word such as `High`, `P1` or `Priority 3` stands for.
pub(super) fn priority(text: &str) -> Option<u8> {
    let text = text.to_lowercase();
    let words: Vec<_> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let level = |word: &str| match word {
        "critical" | "urgent" | "highest" => Some(0),
        "high" => Some(1),
        "medium" | "normal" => Some(2),
        "low" | "lower" => Some(3),
        "lowest" => Some(4),
        _ => word.strip_prefix('p').unwrap_or(word).parse::<u8>().ok().map(|rank| rank.min(4)),
    };
    let is_code = |word: &str| word.len() == 2 && word.starts_with('p');
    let is_word = |word: &str| word.chars().all(char::is_alphabetic);
    match words[..] {
        [word] if is_word(word) || is_code(word) => level(word),
        [word, ..] if is_code(word) => level(word),
        _ => words.windows(2).find_map(|pair| match *pair {
            ["priority", word] => level(word),
            [word, "priority"] if is_word(word) => level(word),
            _ => None,
        }),
    }
}
