//! The known flaws of FEINA (Pérez-Rojas et al. 2023), which is not distributed with duda.

use super::*;
use crate::support::random::Seed;

#[test]
#[ignore = "needs DUDA_TEST_DATA"]
fn feina_shows_its_known_flaws() {
    let data = PathBuf::from(std::env::var_os("DUDA_TEST_DATA").expect("this test needs DUDA_TEST_DATA"));
    let read = |name| Corpus::read(&data.join("feina").join(name), &rewrites("Segment", "Proposal")).unwrap();
    let corpus = read("feina.xlsx");
    let mut csv = read("feina.csv");

    // The conversion to CSV left the workbook's escape for a carriage return in one text.
    let escaped = csv.examples.iter_mut().filter(|example| example.text.contains("_x000D_"));
    assert_eq!(
        escaped.map(|e| e.text = crate::input::text::clean(&e.text.replace("_x000D_", "\r"))).count(),
        1
    );
    assert_eq!(corpus.digest(), csv.digest());

    let audit = Audit::of(&corpus);
    assert_eq!(audit.row_counts, RowCounts { rows: 5313, identical_sides: 31, empty: 0, unlabelled: 0 });
    let leaks: Vec<&str> = audit.leaks.iter().map(|leak| leak.character.as_str()).collect();
    for character in ["U+0093", "U+0094", "U+0096", "(", ")", ";"] {
        assert!(leaks.contains(&character), "{character} is not in {leaks:?}");
    }
    assert!(![".", ",", "?"].iter().any(|character| leaks.contains(character)), "{leaks:?}");

    let accuracy = cross_validated(Cue::SentenceCount, &corpus, Seed::new(0)).unwrap();
    assert!((0.64..0.66).contains(&accuracy), "{accuracy}");
}
