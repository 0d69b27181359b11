//! Which pre-trained model suits some texts.

const ENGLISH_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const MULTILINGUAL_MODEL: &str = "ibm-granite/granite-embedding-107m-multilingual";

/// Common in English, and no common word of its neighbours.
const ENGLISH: &str = "the and of to it that for you this with my be are have not but can what how why from at or \
    your they would there about if does did has been were";
/// Common in Spanish, Portuguese, French, Italian, German or Dutch, and no English word.
const FOREIGN: &str = "de la el que los las por para con una del es se mi não uma com les le et est une des je pas \
    il di che non und der das ich nicht ist het een van";
/// English prose has over a fifth of such words, and short queries or headlines about a tenth.
const LEAST_ENGLISH: f64 = 0.06;
const MOST_FOREIGN: f64 = 0.02;

/// The model, and the reason in a few words. The multilingual one reads English too, so any doubt favours it.
pub fn model_for<'a>(texts: impl Iterator<Item = &'a str>) -> (&'static str, &'static str) {
    let [english, foreign] =
        [ENGLISH, FOREIGN].map(|words| words.split(' ').collect::<std::collections::HashSet<_>>());
    let (mut all, mut of_english, mut of_others) = (0.0, 0.0, 0.0);
    for text in texts {
        for word in text.to_lowercase().split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
            all += 1.0;
            of_english += f64::from(english.contains(word));
            of_others += f64::from(!word.is_ascii() || foreign.contains(word));
        }
    }
    match of_english > LEAST_ENGLISH * all && of_others < MOST_FOREIGN * all {
        true => (ENGLISH_MODEL, "the texts are in English"),
        false => (MULTILINGUAL_MODEL, "the texts are not all in plain English"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_english_gets_the_english_model() {
        let english = "I can't find my card, and the café wants to be paid";
        let model = |texts: &[&str]| model_for(texts.iter().copied()).0;
        assert_eq!(model(&["How do I top up my account?", "Why was the transfer declined"]), ENGLISH_MODEL);
        for other in [
            "No encuentro mi tarjeta",
            "Ich finde die Karte nicht",
            "Где моя карта",
            "我的卡在哪里",
            "kartu saya hilang",
            "123",
        ] {
            assert_eq!(model(&[other]), MULTILINGUAL_MODEL, "{other}");
        }
        assert_eq!(
            model(&[english, english, english, "No encuentro la tarjeta de mi banco"]),
            MULTILINGUAL_MODEL
        );
    }
}
