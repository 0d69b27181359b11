//! Finds the list of substitutes in a chat model's reply.

use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

use crate::chat::without_reasoning;
use crate::input::text::clean;
use crate::support::patterns::patterns;

/// Anything longer is prose.
const MOST_WORDS: usize = 5;

patterns! {
    MARKUP = r"(?m)^\s*(?:```.*|#+\s.*[^.\n]:?)$|\*\*|__|`";
    NUMBER = r"(?m)(?:^|[\s,;:])\(?([0-9]{1,2})(?:[.)]-?|\s?[-–:]\s)";
    BULLET = r"(?m)^[ \t]*[-*+•–][ \t]+(.*)$";
    // The line of dashes under a Markdown table's header.
    TABLE_RULE = r"(?m)^[ \t|:-]*(?:--:?[ \t]*\||\|[ \t]*:?-)[ \t|:-]*$";
    SUBSTITUTES_HEADING = r"(?ix)^\W*
        (?: (?:palabras?\s+)?(?:más\s+)?(?:sin[oóô]nim|synonym|sub?stitut|alternativ|simple|sencill) | [0-9]+\W*$ )";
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
    let reply = without_reasoning(&reply);
    let target = target.to_lowercase();
    let text = MARKUP.replace_all(&reply, "");
    let mut entries = tabled(&text, &target)
        .or_else(|| numbered(&text))
        .or_else(|| bulleted(&text))
        .unwrap_or_else(|| plain(&text));
    entries.retain(|entry| is_substitute(entry));
    if cut_off && entries.last().is_some_and(|last| text.to_lowercase().ends_with(last)) {
        entries.pop();
    }
    entries.into_iter().filter(|entry| *entry != target).collect::<IndexSet<_>>().into_iter().collect()
}

pub fn is_refusal(reply: &str) -> bool {
    REFUSAL.is_match(reply)
}

/// The first Markdown table, unless a numbered list comes before it. The substitutes are in the columns that are headed
/// so, or else in the first with the most different words.
fn tabled(text: &str, target: &str) -> Option<Vec<String>> {
    fn cells(line: &str) -> Vec<&str> {
        line.trim().trim_start_matches('|').split('|').collect()
    }
    let rule = TABLE_RULE.find(text)?;
    let before = text[..rule.start()].trim_end();
    let (preamble, header) = before.rsplit_once('\n').unwrap_or(("", before));
    if numbered(preamble).is_some_and(|list| list.len() > 1) {
        return None;
    }
    let lines = text[rule.end()..].lines().skip(1).take_while(|line| line.contains('|'));
    let rows: Vec<Vec<&str>> = lines.map(cells).collect();
    let words = |row: &[&str], column: usize| {
        let lines = row.get(column).into_iter().flat_map(|cell| cell.split("<br>"));
        Vec::from_iter(lines.flat_map(|line| entry(line.trim_start_matches(|c: char| !c.is_alphabetic()))))
    };
    let variety = |column: &usize| {
        let firsts =
            rows.iter().filter_map(|row| words(row, *column).into_iter().find(|word| word != target));
        firsts.collect::<IndexSet<_>>().len()
    };
    // A label such as `Answer:` may stand before the first bar.
    let start = header.find('|').filter(|_| rule.as_str().trim_start().starts_with('|'));
    let header = cells(&header[start.unwrap_or(0)..]);
    let mut columns: Vec<usize> =
        (0..header.len()).filter(|&column| SUBSTITUTES_HEADING.is_match(header[column])).collect();
    columns.retain(|column| variety(column) > 0);
    if columns.is_empty() {
        columns.extend((0..header.len()).rev().max_by_key(variety));
    }
    Some(rows.iter().flat_map(|row| columns.iter().flat_map(|&column| words(row, column))).collect())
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
    fn a_markdown_table_gives_its_column_of_substitutes() {
        for table in [
            "| N | Palabra |\n|---|---|\n| 1 | pagar |\n| 2 | ingresar |\n| 3 | liquidar |",
            "Palabra | Sentido\r\n:-- | --:\r\n1. **Pagar** | dar dinero\r\n2. ingresar | meter\r\n3. liquidar | saldar",
            "| Palabra | Tipo | Fácil |\n|-|-|-|\n| Abonar | verbo | pagar |\n| | verbo | ingresar |\n| | verbo | liquidar |",
            "| Uso | Sinónimos |\n| --- | --- |\n| común | pagar, ingresar |\n| formal | liquidar |",
            "| 1 | 2 | 3 |\n|---|---|---|\n| pagar | ingresar | liquidar |",
            "| Sinónimo |\n|:-:|\n| pagar |\n| ingresar |\n| liquidar |",
            "1. pagar\n2. ingresar\n3. liquidar\n\n| Uso | Nivel |\n|---|---|\n| común | bajo |",
        ] {
            for frame in FRAMES {
                let reply = frame.replace('@', table);
                assert_eq!(
                    substitutes(&reply, "abonar", false),
                    ["pagar", "ingresar", "liquidar"],
                    "{reply}"
                );
            }
        }
        assert_eq!(
            substitutes("| N | Palabra |\n|---|---|\n| 1 | pagar |\n| 2 | ingre", "abonar", true),
            ["pagar"]
        );
    }

    #[test]
    fn any_text_gives_clean_distinct_substitutes() {
        let reply =
            r#"(\PC|[\n\t ,;:()\[\]*"-]|[0-9]\.|</?think>|Answer:|İ|a\u{301}| y | - |\n\|-\|\n|\|){0,80}"#;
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
