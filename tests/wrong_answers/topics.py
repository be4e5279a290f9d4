MISTAKES = {
    "balanced_drop": ('table.groupby("l1")', "table"),
    "trap_words": ("set(text.split())", "text.split()"),
}
