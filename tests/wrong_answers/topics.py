MISTAKES = {
    "balanced_drop": ('table.groupby("l1")[["seen", "unseen"]].mean()', "table"),
    "trap_words": ("set(text.split())", "text.split()"),
}
