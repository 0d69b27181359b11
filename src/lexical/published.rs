//! Published figures on TSAR-2022's test sets, in the order of [`super::tsar::METRICS`].
//!
//! They come from the shared task's official results (Saggion et al., 2022), from Aumiller and Gertz (2022)
//! for UniHD in Spanish, and from table 4.5 of Sixto's thesis (2023).

use super::Language;

/// The test set's number of items, and each system's figures.
#[rustfmt::skip]
pub fn published(language: Language) -> (usize, &'static [(&'static str, [f64; 10])]) {
    match language {
        Language::Es => (368, &[
            ("Sixto, gpt-3.5-turbo", [0.7771, 0.4266, 0.5597, 0.6195, 0.5590, 0.4187, 0.2471, 0.8777, 0.8994, 0.9048]),
            ("UniHD, six prompts", [0.6521, 0.3505, 0.5108, 0.5788, 0.4281, 0.3239, 0.1967, 0.8206, 0.8885, 0.9402]),
            ("UniHD, one prompt", [0.5706, 0.3070, 0.3967, 0.4510, 0.3526, 0.2449, 0.1376, 0.6902, 0.7146, 0.7445]),
            ("PresiUniv", [0.3695, 0.2038, 0.2771, 0.3288, 0.2145, 0.1499, 0.0832, 0.5842, 0.6467, 0.7255]),
            ("LSBert", [0.2880, 0.0951, 0.1440, 0.1820, 0.1868, 0.1346, 0.0795, 0.4945, 0.6114, 0.7472]),
        ]),
        Language::En => (373, &[
            ("UniHD, six prompts", [0.8096, 0.4289, 0.6112, 0.6863, 0.5834, 0.4491, 0.2812, 0.9624, 0.9812, 0.9946]),
            ("MANTIS", [0.6568, 0.3190, 0.4504, 0.5388, 0.4730, 0.3599, 0.2193, 0.8766, 0.9463, 0.9785]),
            ("LSBert", [0.5978, 0.3029, 0.4450, 0.5308, 0.4079, 0.2957, 0.1755, 0.8230, 0.8766, 0.9463]),
        ]),
        Language::Pt => (374, &[
            ("GMU-WLV", [0.4812, 0.2540, 0.3716, 0.3957, 0.2816, 0.1966, 0.1153, 0.6871, 0.7566, 0.8395]),
            ("LSBert", [0.3262, 0.1577, 0.2326, 0.2860, 0.1904, 0.1313, 0.0775, 0.4946, 0.5802, 0.6737]),
        ]),
    }
}
