//! Finds the list of substitutes in a chat model's reply.

use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

use crate::input::text::clean;
use crate::support::patterns::patterns;

/// Anything longer is prose.
const MOST_WORDS: usize = 5;

patterns! {
    // Up to the last mark that ends the reasoning, and from one that starts more of it.
    THINKING = r"(?isx)
        \A.*(?: [<\[◁]/(?:\w+:)?(?:think|thinking|thought|reasoning)[>\]▷]
              | <\|end_(?:of_thought|thinking)\|> | <\|channel\|>final<\|message\|> | <channel\|> )
        | (?: [<\[◁](?:\w+:)?(?:think|thinking|thought|reasoning)[>\]▷]
            | <\|(?:begin_of_thought|start_thinking)\|> | <\|channel\|?>(?:analysis|thought) ).*\z";
    // What a chat template puts round the answer.
    FRAME = r"(?i)<\|\w+\|>|</?(?:answer|response|output)>";
    MARKUP = r"(?m)^\s*(?:```.*|#+\s.*[^.\n]:?)$|\*\*|__|`";
    NUMBER = r"(?m)(?:^|[\s,;:])\(?([0-9]{1,2})(?:[.)]-?|\s?[-–:]\s)";
    BULLET = r"(?m)^[ \t]*[-*+•–][ \t]+(.*)$";
    GLOSS = r"\([^()\n]*\)?|\b[ \t]*\[[^\[\]\n]*\]";
    EXPLANATION = r"(?::|\s[-–—=→]+>?(?:\s|$)).*";
    SEPARATOR = r"[,;|]|\s[-–—/]\s";
    CONJUNCTION = r"(?i)(?:^|\s)(?:y|and)\s";
    ANSWER = r"(?i)\b(?:answer|respuesta|resposta)\s*:";
    REFUSAL = r"(?i)\b(?:i['’]?m sorry|i am sorry|i apologi[sz]e|i can['’]?t|i cannot|as an ai|lo siento|no puedo|não posso)\b";
}

/// The substitutes in lower case, without the target or repeats. A reply that was cut off loses its
/// last entry, which may be half a word.
pub fn substitutes(reply: &str, target: &str, cut_off: bool) -> Vec<String> {
    let reply = reply.nfc().collect::<String>().replace("\r\n", "\n");
    let reply = answer(&reply);
    let text = MARKUP.replace_all(&reply, "");
    let mut entries = numbered(&text).or_else(|| bulleted(&text)).unwrap_or_else(|| plain(&text));
    entries.retain(|entry| is_substitute(entry));
    if cut_off && entries.last().is_some_and(|last| text.to_lowercase().ends_with(last)) {
        entries.pop();
    }
    let target = target.to_lowercase();
    entries.into_iter().filter(|entry| *entry != target).collect::<IndexSet<_>>().into_iter().collect()
}

/// A reply without its reasoning.
pub fn answer(reply: &str) -> String {
    FRAME.replace_all(&THINKING.replace_all(reply, ""), "").into()
}

pub fn is_refusal(reply: &str) -> bool {
    REFUSAL.is_match(reply)
}

/// The first list that starts at 1. A second one answers a question that the model made up.
fn numbered(text: &str) -> Option<Vec<String>> {
    let mut marks = Vec::new();
    let mut last = 0;
    for found in NUMBER.captures_iter(text) {
        let number: usize = found[1].parse().ok()?;
        if number == 1 && last > 1 {
            break;
        }
        // Markdown lets every entry be numbered 1. Any other number out of turn is part of an entry.
        if number == 1 || (last > 0 && (last..=last + 2).contains(&number)) {
            marks.push(found.get_match().range());
            last = number;
        }
    }
    let ends = marks.iter().skip(1).map(|mark| mark.start).chain([text.len()]);
    let entries = marks.iter().zip(ends).filter_map(|(mark, end)| text[mark.end..end].trim().lines().next());
    (!marks.is_empty()).then(|| entries.flat_map(entry).collect())
}

fn bulleted(text: &str) -> Option<Vec<String>> {
    let lines: Vec<&str> =
        BULLET.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect();
    (lines.len() > 1).then(|| lines.into_iter().flat_map(entry).collect())
}

/// One entry of a list, without what explains it.
fn entry(line: &str) -> Vec<String> {
    let line = GLOSS.replace_all(line, "");
    SEPARATOR
        .split(&EXPLANATION.replace(&line, ""))
        .map(tidy)
        .take_while(|part| is_substitute(part))
        .collect()
}

/// Words between separators, or one a line: the longest run of lines that hold nothing else.
fn plain(text: &str) -> Vec<String> {
    let text = ANSWER.splitn(text, 3).nth(1).unwrap_or(text);
    let mut runs = vec![Vec::new()];
    for line in text.lines() {
        let line = GLOSS.replace_all(line, "");
        let (label, rest) = line.rsplit_once(':').unwrap_or(("", &line));
        let mut parts: Vec<&str> = SEPARATOR.split(rest).collect();
        if let [_, .., last] = parts[..] {
            parts.pop();
            parts.extend(CONJUNCTION.splitn(last, 2));
        }
        let parts: Vec<String> = parts.into_iter().map(tidy).filter(|part| !part.is_empty()).collect();
        let is_remark = rest.contains(['!', '?'])
            || is_refusal(rest)
            || (parts.len() == 1 && parts[0].matches(' ').count() > 1 && rest.trim_end().ends_with('.'));
        let is_list = !parts.is_empty() && !is_remark && parts.iter().all(|part| is_substitute(part));
        if !is_list || !label.is_empty() {
            runs.push(Vec::new());
        }
        runs.last_mut().into_iter().filter(|_| is_list).for_each(|run| run.extend(parts.clone()));
    }
    runs.into_iter().rev().max_by_key(Vec::len).unwrap_or_default()
}

fn tidy(part: &str) -> String {
    clean(&part.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
}

fn is_substitute(part: &str) -> bool {
    part.contains(char::is_alphabetic)
        && part.split(' ').count() <= MOST_WORDS
        && part.chars().all(|c| c.is_alphanumeric() || " -'’".contains(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::maths::stats::testing::seeded;

    /// Each format, as its entry and its separator. `#` is the number and `@` the substitute.
    const LISTS: [(&str, &str); 18] = [
        ("#. @", "\n"),
        ("#. @", " "),
        ("#.@", " "),
        ("#. @", ", "),
        ("#) @.", "\r\n"),
        ("(#) @", " "),
        ("1. @", "\n\n"),
        ("#. @ (que es, más o menos, igual)", "\n"),
        ("#. **@**: se entiende mejor", "\n"),
        ("#. «@» – una glosa", "\n"),
        ("- @", "\n"),
        ("* *@* - una glosa", "\n"),
        ("@", ", "),
        ("@", "; "),
        ("@", " - "),
        ("@", "\n"),
        ("@ [glosa]", ", "),
        ("\"@\" (glosa, nota)", ","),
    ];
    const FRAMES: [&str; 11] = [
        "@",
        "Answer: @",
        "¡Claro! Aquí tienes 10 sinónimos, más sencillos, de «meta»:\n\n@\n\nEspero que te sirvan.",
        "<think>\n1. pensar\n2. dudar, callar\n</think>\n@",
        "[THINK]Veamos:\n1. pensar\n2. dudar\n[/THINK]@",
        "◁think▷1. pensar\n2. dudar◁/think▷@",
        "<seed:think>1. pensar</seed:think><answer>@</answer>",
        "<|channel|>analysis<|message|>1. pensar<|end|><|start|>assistant<|channel|>final<|message|>@<|return|>",
        "<|START_THINKING|>1. pensar<|END_THINKING|><|START_RESPONSE|>@<|END_RESPONSE|>",
        "```text\n@\n```",
        "## Sinónimos\n**Respuesta:**\n@\n",
    ];

    #[test]
    fn a_list_is_recovered_from_every_format() {
        let word = "[b-gñ][aeiouá][l-n][oé]{1,3}( de [b-g]ar|-[b-g]al)?";
        let lists =
            (prop::collection::hash_set(word, 2..=10), any::<bool>()).prop_map(|(words, capitals)| {
                let mut words: Vec<String> = words.into_iter().collect();
                words.sort();
                (words, capitals)
            });
        seeded(lists, |(words, capitals)| {
            let noisy = [&words[..1], &["meta".into()], &words].concat();
            for ((form, between), frame) in LISTS.iter().flat_map(|list| FRAMES.map(|frame| (list, frame))) {
                let entry =
                    |(word, n): (&String, usize)| form.replace('#', &n.to_string()).replace('@', word);
                let list = noisy.iter().zip(1..).map(entry).collect::<Vec<_>>().join(between);
                let reply = frame.replace('@', &if capitals { list.to_uppercase() } else { list });
                assert_eq!(substitutes(&reply, "Meta", false), words, "{reply}");
            }
        });
    }

    #[test]
    fn any_text_gives_clean_distinct_substitutes() {
        let reply = r#"(\PC|[\n\t ,;:()\[\]*"-]|[0-9]\.|</?think>|Answer:|İ|a\u{301}| y | - ){0,80}"#;
        seeded((reply, any::<bool>()), |(reply, cut_off)| {
            let found = substitutes(&reply, "a", cut_off);
            assert_eq!(found.iter().collect::<IndexSet<_>>().len(), found.len());
            assert!(found.iter().all(|word| word != "a" && word.trim() == word && !word.contains('\t')));
        });
    }

    #[test]
    fn prose_refusals_and_runaway_text_are_not_substitutes() {
        for (reply, cut_off, expected) in [
            ("Lo siento, no puedo ayudar.", false, ""),
            ("La palabra meta se refiere aquí a lo que alguien quiere conseguir.", false, ""),
            ("<think>uno, dos", true, ""),
            ("[THINK]1. uno\n2. dos\n", true, ""),
            ("1. fin\n2. logro\n3. obje", true, "fin|logro"),
            ("1. fin 2. logro\n\nWord: casa\nAnswer: 1. hogar 2. piso", false, "fin|logro"),
            ("Son estas: fin, logro y punto final.", false, "fin|logro|punto final"),
            (r#"["fin", "logro"]"#, false, "fin|logro"),
            ("Fin.", false, "fin"),
        ] {
            assert_eq!(substitutes(reply, "meta", cut_off).join("|"), expected, "{reply}");
        }
    }
}
