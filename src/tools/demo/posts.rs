//! Made-up posts from a Spanish houseplant forum.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::study::ModelAnswer;

const LONGEST_HISTORY: usize = 11;
const PLANTS: &[&str] = &[
    "monstera",
    "orquídea",
    "calatea",
    "cinta",
    "begonia",
    "suculenta",
    "kentia",
    "hiedra",
];
const SMALL_TALK: &[&str] = &[
    "¡Qué bonita está!",
    "¿Cada cuánto la riegas?",
    "Yo la tengo junto a la ventana.",
    "A mí me pasó igual.",
    "Gracias por el consejo 🌱",
    "¿Qué sustrato usas?",
    "Mañana subo otra foto.",
    "En invierno riego menos.",
];

/// A post that fits what production said of it. `{}` stands for the plant.
fn forms(logged: ModelAnswer) -> &'static [&'static str] {
    match logged {
        ModelAnswer::Triage("allow", _)
        | ModelAnswer::Intervene(false, _)
        | ModelAnswer::Flag(None) => &[
            "Mi {} sacó una hoja nueva esta semana.",
            "Hoy trasplanté la {} y quedó preciosa.",
            "¿La {} prefiere sol de mañana o de tarde?",
        ],
        ModelAnswer::Triage("clarify", _) => &[
            "A mi {} le salieron unas manchitas, no sé de qué.",
            "La {} está rara desde el lunes.",
            "Vi algo blanco en la {}, quizá sea polvo.",
        ],
        ModelAnswer::Triage(_, "metaphor") => &[
            "Mi {} tiene inquilinos que no pagan alquiler, y ya se mudan a las vecinas.",
            "En la {} está nevando por dentro, y la nieve camina.",
        ],
        ModelAnswer::Triage(..) | ModelAnswer::Flag(Some("pest")) => &[
            "La {} está llena de cochinilla y ya pasó a otras tres macetas.",
            "Tengo araña roja en la {} y ayer regalé esquejes.",
        ],
        ModelAnswer::Intervene(true, _) => &[
            "Vendo esquejes de {}, escribidme por privado.",
            "Dejemos la {}: ¿alguien vio el partido de anoche?",
        ],
        ModelAnswer::Flag(Some("fungus")) => &["Las hojas de la {} tienen un moho gris."],
        ModelAnswer::Flag(Some("rot")) => &["Las raíces de la {} están negras y blandas."],
        ModelAnswer::Flag(Some("dryness")) => &["La {} tiene las puntas secas y crujientes."],
        ModelAnswer::Flag(Some("toxic_to_pets")) => &["Mi gato no deja de morder la {}."],
        ModelAnswer::Flag(_) => &["Saqué la {} al jardín y ya invade el del vecino."],
    }
}

pub fn post(logged: ModelAnswer, random: &mut ChaCha8Rng) -> String {
    pick(forms(logged), random).replace("{}", pick(PLANTS, random))
}

pub fn history(random: &mut ChaCha8Rng) -> Value {
    // Most threads are short.
    let length = random
        .random_range(0..=LONGEST_HISTORY)
        .min(random.random_range(1..=LONGEST_HISTORY));
    let mut earlier = |_| json!({"author": format!("u{}", random.random_range(1..100u32)), "text": pick(SMALL_TALK, random)});
    (0..length).map(&mut earlier).collect()
}

fn pick(choices: &[&'static str], random: &mut ChaCha8Rng) -> &'static str {
    choices[random.random_range(0..choices.len())]
}
