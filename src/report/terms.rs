//! What the columns and the scores mean, for a reader who knows none of the terms.

/// A table is followed by the entries whose names its header has.
const TERMS: &[(&str, &str)] = &[
    ("Accuracy", "The share of texts whose answer is their label, or all their labels and no other."),
    ("Macro F1", "The mean over the labels of F1, so that a rare label counts as much as a common one."),
    ("Micro F1", "The F1 of all labels counted together, so that the common ones weigh most."),
    (
        "Wrong labels",
        "Of the labels that a text has or is given, the share that is missed or wrongly given, averaged over the texts.",
    ),
    ("Threshold", "The least probability, as predicted, at which the label is given."),
    (
        "Label's AUROC",
        "The chance that a text with the label gets a higher probability of it than one without: 0.5 is guessing.",
    ),
    ("Precision", "Of the texts predicted as a class, the share that are of it."),
    ("Recall", "Of the texts of a class, the share that are predicted as it."),
    ("F1", "Precision and recall in one figure, which is low if either is."),
    ("95% interval", "The range in which the figure would likely fall on many more texts like these."),
    ("Corrected p", "The chance of so large a gap in any slice, if none were weak. Below 0.05 it is weak."),
    ("Confidence", "The probability of the model's own prediction."),
    ("Learnt chance", "The chance that the answer is right, as other texts taught it."),
    ("Calls", "The share of texts that the chat model is asked about."),
    ("Likely saving", "A 95% interval of what a text costs less than with the small model alone."),
    ("Suggested", "The class that the models find likeliest."),
    ("Decided", "The share that gets an answer with no person looking."),
    (
        "Wrong",
        "The share of those decided whose answer is not their label. With several labels, their share of wrong labels.",
    ),
    ("Similarity", "The share of their runs of four characters that two texts have in common."),
    ("Broken", "Texts that were right with the characters, and are wrong without."),
    ("Fixed", "Texts that were wrong with them, and are right without."),
    ("Change", "In percentage points of the accuracy on all test texts."),
    (
        "AUROC",
        "The chance that a score doubts a wrong prediction more than a right one: 0.5 is guessing, and 1 is perfect. \
         Below 0.5, it doubts the right ones more.",
    ),
    (
        "JS distance",
        "Jensen-Shannon distance: how far apart the scores of right and wrong predictions lie, in either direction.",
    ),
    ("JS divergence", "That distance squared."),
    ("JS floor", "The distance that chance alone gives."),
    ("Floor", "The distance with the errors shuffled: what chance gives on folds of this size."),
    ("SD", "The standard deviation over the folds."),
    ("Passes", "Runs of the model for each text, which is what a score costs."),
    ("Gain", "The AUROC less that of the free baseline."),
    ("Errors", "What the errors are worth as independent ones. Texts of one group count for less."),
    ("p", "The chance of so large a difference if there were none. Below 0.05 it is taken to be real."),
    ("Raw p", "The same chance by Wilcoxon's test over the folds, not corrected for the other pairs."),
    ("Smallest p", "The least that so few folds can give."),
    ("W", "Wilcoxon's statistic. The smaller it is, the more the folds agree."),
    ("Effect", "From −1 to 1: how steadily the first of the pair leads."),
    ("N", "How many dropout passes, or how many models of the ensemble."),
    ("ECE", "Expected calibration error: the mean gap between confidence and accuracy. Lower is better."),
    ("NLL", "Negative log-likelihood, which punishes sure mistakes most. Lower is better."),
    ("log loss", "A loss that punishes sure mistakes most. Lower is better."),
    (
        "macro F1",
        "The mean over the classes of F1, which is low if a class is often missed or wrongly predicted.",
    ),
    ("Brier", "The mean squared error of the probabilities. Lower is better."),
    ("Mean temperature", "What the model's raw outputs are divided by. Above 1, it was too sure."),
    ("Measured coverage", "The share of test texts whose set holds their label."),
    ("FPR at 95% TPR", "The share of test texts that are flagged in order to catch 95% of the other corpus."),
    ("Weight", "The chosen score's share of the mix with the free baseline."),
    ("Validation AUROC", "How well the choice found errors on the rows that chose it, so it is optimistic."),
    ("EMD", "Earth mover's distance between the scores of right and wrong predictions."),
    ("AUPR", "The area under the curve of precision against recall, in finding errors. Higher is better."),
    ("AURC", "The error rate among the texts kept, averaged over every share kept. Lower is better."),
    ("AUGRC", "The same, with the errors counted as a share of all texts."),
    ("acc@1", "The share of items whose first substitute is in the gold."),
    (
        "acc@1@top1",
        "The share whose first substitute is the gold's commonest answer. With @2 or @3, any of the first two or three.",
    ),
    (
        "map@3",
        "Mean average precision of the first three: high if many are in the gold, and early. Likewise @5 and @10.",
    ),
    ("potential@3", "The share of items with a gold substitute among the first three. Likewise @5 and @10."),
    ("Hit AUROC", "The chance that a hit has more confidence than a miss: 0.5 is guessing."),
];

const SCORES: &[(&str, &str)] = &[
    ("softmax", "How evenly the model spreads its probability over the classes."),
    ("free", "The best of the scores that the model's probabilities give for nothing."),
    (
        "mcd",
        "Monte Carlo dropout: how much the answer varies when parts of the model are switched off at random.",
    ),
    ("deb", "A deep ensemble: how unsure several models are together."),
    ("fde_hist", "Feature density: how unusual the text's latent is, by histograms."),
    ("fde_kde", "Feature density: how unusual the text's latent is, by smooth curves."),
    ("fde_margin", "How nearly the text's latent fits a second class."),
    ("mahalanobis", "How far the text's latent lies from the nearest class's mean."),
    (
        "relative_mahalanobis",
        "How far the text's latent lies from the nearest class, less how far from all texts.",
    ),
    ("gmm", "How unlikely the text's latent is under one Gaussian for each class."),
    ("knn", "How far the text's latent lies from the nearest training texts."),
    (
        "learnt",
        "The chance that the answer is wrong, learnt on labelled texts from the answer and all that came with it.",
    ),
    ("stated_confidence", "The confidence that the model states, taken as it comes."),
    ("token_probability", "How much of the probability of the model's next words went to this class."),
    ("agreement", "How often the model gives the same answer when it is asked again, or in other words."),
    ("chosen", "The score on latents that did best on the validation texts."),
    ("hybrid", "A mix of the model's own confidence and a score on latents."),
];

pub fn of<'a>(columns: impl Iterator<Item = &'a String> + Clone) -> Vec<(&'static str, &'static str)> {
    TERMS.iter().copied().filter(|(term, _)| columns.clone().any(|column| column == term)).collect()
}

pub fn score(method: &str) -> Option<(&'static str, &'static str)> {
    SCORES.iter().copied().find(|(name, _)| *name == method)
}
