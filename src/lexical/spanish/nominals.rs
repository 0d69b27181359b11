//! The gender and number of nouns and adjectives.

use super::{accented, has_ending, is_vowel, syllables, unaccented};
use crate::input::text::is_among;
use crate::lexical::Frequencies;

const FEMININE_ENDINGS: &str = "a ión dad tad tud umbre ez sis itis ie triz zón";
/// Words for people, and adjectives, that serve both genders.
const COMMON_ENDINGS: &str = "ista cida crata nauta nte ble ense";

/// Masculine nouns whose ending says otherwise.
const MASCULINE: &str = "día mediodía mapa planeta cometa problema tema sistema ecosistema programa idioma clima drama \
    melodrama esquema síntoma dilema emblema poema lema diagrama panorama aroma trauma dogma enigma estigma fantasma \
    carisma prisma cisma diploma axioma teorema paradigma anatema telegrama organigrama cronograma crucigrama plasma \
    sofisma fonema edema hematoma magma genoma tranvía cura papa monarca patriarca poeta profeta pijama avión camión \
    bastión guión sarampión gorrión embrión aluvión escorpión anfitrión envión pez juez ajedrez jaez análisis énfasis \
    paréntesis éxtasis oasis chasis apocalipsis pie puntapié corazón buzón tazón pezón caparazón armazón tropezón \
    alumbre ambiente accidente incidente diente puente monte horizonte continente expediente inconveniente ingrediente \
    recipiente instante semblante talante torrente antecedente precedente aliciente oriente occidente poniente \
    levante componente comprobante justificante coeficiente cociente afluente ente guante diamante elefante \
    estante volante restaurante apunte aguante carburante mueble inmueble cable sable roble combustible \
    anagrama autómata calzón chapuzón punzón calmante cuadrante detergente desinfectante remanente";
/// Feminine nouns whose ending does not say so.
const FEMININE: &str = "mano foto moto radio libido calle clase carne base fase frase noche tarde suerte muerte nube \
    nieve leche llave nave ave fiebre hambre sangre madre parte sede fe índole catástrofe hélice pirámide tribu torre \
    peste plebe prole urbe higiene mugre chusma elipse estirpe falange esfinge laringe faringe mole pose liebre clave \
    corte cohorte hueste debacle hecatombe gripe gente mente fuente frente corriente vertiente serpiente patente \
    simiente variante constante variable pendiente ley grey red sed pared merced lid vid salud luz cruz voz paz faz \
    hoz coz tez nuez raíz nariz perdiz lombriz cerviz flor labor mujer sal cal col piel miel hiel señal cárcel moral \
    sucursal catedral postal espiral credencial editorial imagen virgen sartén sien crin tos res mies bilis metrópoli \
    aeronave afueras central cúspide diabetes efeméride élite elite entrañas expensas filial gafas heces hipérbole \
    inmediaciones masacre medianoche nupcias patronal praxis profilaxis terminal tilde vacaciones vorágine";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gender {
    Masculine,
    Feminine,
}

/// A singular noun's gender. None if it serves both.
pub fn gender(noun: &str) -> Option<Gender> {
    if is_among(noun, MASCULINE) {
        Some(Gender::Masculine)
    } else if is_among(noun, FEMININE) {
        Some(Gender::Feminine)
    } else if has_ending(noun, COMMON_ENDINGS)
        && !is_among(noun, "lista pista vista revista entrevista conquista")
    {
        None
    } else if has_ending(noun, FEMININE_ENDINGS) {
        Some(Gender::Feminine)
    } else {
        Some(Gender::Masculine)
    }
}

/// An adjective's feminine, which for many is the same word.
pub fn feminine(adjective: &str) -> String {
    if let Some(stem) = adjective.strip_suffix('o') {
        return format!("{stem}a");
    }
    let is_invariable = has_ending(adjective, "ior mejor peor mayor menor cortés color marrón afín");
    match has_ending(adjective, "or ón án ín és ñol") && !is_invariable {
        true => format!("{}a", unaccented(adjective)),
        false => adjective.into(),
    }
}

pub fn plural(singular: &str, known: &Frequencies) -> String {
    let last = singular.chars().last().unwrap_or_default();
    let is_stressed_last = singular.chars().rev().take(2).any(|letter| "áéíóú".contains(letter));
    if is_vowel(last) && !"íú".contains(last) {
        return format!("{singular}s");
    }
    if "sx".contains(last) && !is_stressed_last && syllables(singular) > 1 {
        return singular.into();
    }
    let stem = singular.strip_suffix('z').map_or(singular.into(), |stem| format!("{stem}c"));
    // One more syllable may add a mark of stress, as in `márgenes`, or take it away, as in `razones`.
    let usual = match last {
        'n' | 's' if is_stressed_last && !has_ending(singular, "aís") => unaccented(&stem),
        'n' if syllables(singular) > 1 => accented(&unaccented(&stem), 1),
        _ => stem,
    };
    let forms = [format!("{}es", unaccented(singular)), format!("{singular}s"), format!("{usual}es")];
    known.commonest(forms.into_iter())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plurals_keep_their_stress() {
        let known = Frequencies::of_counts([("robots", 9.0), ("caracteres", 9.0)]);
        let singulars = "cuota razón margen raíz país mes crisis ley rubí robot carácter régimen interés";
        let plurals: Vec<String> = singulars.split(' ').map(|word| plural(word, &known)).collect();
        assert_eq!(
            plurals.join(" "),
            "cuotas razones márgenes raíces países meses crisis leyes rubíes robots caracteres regímenes intereses"
        );
    }

    #[test]
    fn gender_follows_the_ending_and_its_exceptions() {
        let [masculine, female] = [Gender::Masculine, Gender::Feminine].map(Some);
        assert_eq!(["pago", "problema", "avión", "importe"].map(gender), [masculine; 4]);
        assert_eq!(["cuota", "rescisión", "ley", "mano", "lista"].map(gender), [female; 5]);
        assert_eq!(["artista", "cliente"].map(gender), [None; 2]);
        assert_eq!(
            ["duro", "deudor", "mejor", "fácil", "burlón"].map(feminine),
            ["dura", "deudora", "mejor", "fácil", "burlona"]
        );
    }
}
