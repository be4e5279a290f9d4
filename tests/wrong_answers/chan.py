MISTAKES = {
    "final_representation": ("np.linalg.norm(weights,", "np.linalg.norm(counts > 0,"),
    "unseen_share": ("in ngrams(test)", "in set(ngrams(test))"),
    "plurality_winners": (
        "[np.bincount(of_text).argmax() for of_text in ballots.T]",
        "scores.mean(axis=0).argmax(axis=1)",
    ),
    "fair_mean": ("scores.std(axis=(1, 2), keepdims=True)", "scores.std()"),
    "next_member": ("[*chosen, member]", "[member]"),
}
